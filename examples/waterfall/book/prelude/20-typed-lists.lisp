; The recognizers of lists and association lists whose elements have one type. Each tests what ACL2's tests
; first, because a book may repeat the definition.

(defun atom-listp (lst) (if (atom lst) (equal lst nil) (and (atom (car lst)) (atom-listp (cdr lst)))))
(defun eqlable-listp (l) (if (consp l) (and (eqlablep (car l)) (eqlable-listp (cdr l))) (equal l nil)))
(defun symbol-listp (lst) (if (atom lst) (equal lst nil) (and (symbolp (car lst)) (symbol-listp (cdr lst)))))
(defun keyword-listp (x) (if (consp x) (and (keywordp (car x)) (keyword-listp (cdr x))) (equal x nil)))
(defun boolean-listp (lst) (if (atom lst) (equal lst nil) (and (booleanp (car lst)) (boolean-listp (cdr lst)))))
(defun character-listp (l) (if (atom l) (equal l nil) (and (characterp (car l)) (character-listp (cdr l)))))
(defun string-listp (x) (if (atom x) (equal x nil) (and (stringp (car x)) (string-listp (cdr x)))))
(defun acl2-number-listp (l) (if (atom l) (equal l nil) (and (acl2-numberp (car l)) (acl2-number-listp (cdr l)))))
(defun rational-listp (l) (if (atom l) (equal l nil) (and (rationalp (car l)) (rational-listp (cdr l)))))
(defun integer-listp (l) (if (atom l) (equal l nil) (and (integerp (car l)) (integer-listp (cdr l)))))
(defun nat-listp (l) (if (atom l) (equal l nil) (and (natp (car l)) (nat-listp (cdr l)))))
(defun pos-listp (l) (if (atom l) (equal l nil) (and (posp (car l)) (pos-listp (cdr l)))))
(defun true-list-listp (x) (if (atom x) (equal x nil) (and (true-listp (car x)) (true-list-listp (cdr x)))))
(defun symbol-list-listp (x) (if (atom x) (equal x nil) (and (symbol-listp (car x)) (symbol-list-listp (cdr x)))))
(defun good-atom-listp (lst)
  (if (atom lst) (equal lst nil) (and (or (eqlablep (car lst)) (stringp (car lst))) (good-atom-listp (cdr lst)))))
(defun doublet-listp (x)
  (if (atom x) (equal x nil) (and (true-listp (car x)) (equal (length (car x)) 2) (doublet-listp (cdr x)))))

(defun alistp (l) (if (atom l) (equal l nil) (and (consp (car l)) (alistp (cdr l)))))
(defun symbol-alistp (x) (if (atom x) (equal x nil) (and (consp (car x)) (symbolp (caar x)) (symbol-alistp (cdr x)))))
(defun eqlable-alistp (x)
  (if (atom x) (equal x nil) (and (consp (car x)) (eqlablep (caar x)) (eqlable-alistp (cdr x)))))
(defun character-alistp (x)
  (if (atom x) (equal x nil) (and (consp (car x)) (characterp (caar x)) (character-alistp (cdr x)))))
(defun nat-alistp (x) (if (atom x) (equal x nil) (and (consp (car x)) (natp (caar x)) (nat-alistp (cdr x)))))
(defun r-symbol-alistp (x)
  (if (atom x) (equal x nil) (and (consp (car x)) (symbolp (cdar x)) (r-symbol-alistp (cdr x)))))
(defun r-eqlable-alistp (x)
  (if (atom x) (equal x nil) (and (consp (car x)) (eqlablep (cdar x)) (r-eqlable-alistp (cdr x)))))

(defun symbol-doublet-listp (lst)
  (if (consp lst)
      (and (consp (car lst)) (symbolp (caar lst)) (consp (cdar lst)) (null (cddar lst))
           (symbol-doublet-listp (cdr lst)))
    (equal lst nil)))

(defun keyword-value-listp (l)
  (if (atom l) (equal l nil) (and (keywordp (car l)) (consp (cdr l)) (keyword-value-listp (cddr l)))))

(defthm atom-listp-forward-to-true-listp (implies (atom-listp x) (true-listp x)) :rule-classes :forward-chaining)
(defthm eqlable-listp-forward-to-atom-listp (implies (eqlable-listp x) (atom-listp x)) :rule-classes :forward-chaining)
(defthm good-atom-listp-forward-to-atom-listp
  (implies (good-atom-listp x) (atom-listp x)) :rule-classes :forward-chaining)
(defthm symbol-listp-forward-to-eqlable-listp
  (implies (symbol-listp x) (eqlable-listp x)) :rule-classes :forward-chaining)
(defthm boolean-listp-forward-to-symbol-listp
  (implies (boolean-listp x) (symbol-listp x)) :rule-classes :forward-chaining)
(defthm character-listp-forward-to-eqlable-listp
  (implies (character-listp x) (eqlable-listp x)) :rule-classes :forward-chaining)
(defthm acl2-number-listp-forward-to-true-listp
  (implies (acl2-number-listp x) (true-listp x)) :rule-classes :forward-chaining)
(defthm rational-listp-forward-to-acl2-number-listp
  (implies (rational-listp x) (acl2-number-listp x)) :rule-classes :forward-chaining)
(defthm integer-listp-forward-to-rational-listp
  (implies (integer-listp x) (rational-listp x)) :rule-classes :forward-chaining)
(defthm nat-listp-forward-to-integer-listp (implies (nat-listp x) (integer-listp x)) :rule-classes :forward-chaining)
(defthm pos-listp-forward-to-integer-listp (implies (pos-listp x) (integer-listp x)) :rule-classes :forward-chaining)
(defthm true-list-listp-forward-to-true-listp
  (implies (true-list-listp x) (true-listp x)) :rule-classes :forward-chaining)
(defthm keyword-value-listp-forward-to-true-listp
  (implies (keyword-value-listp x) (true-listp x)) :rule-classes :forward-chaining)
(defthm alistp-forward-to-true-listp (implies (alistp x) (true-listp x)) :rule-classes :forward-chaining)
(defthm eqlable-alistp-forward-to-alistp (implies (eqlable-alistp x) (alistp x)) :rule-classes :forward-chaining)
(defthm symbol-alistp-forward-to-eqlable-alistp
  (implies (symbol-alistp x) (eqlable-alistp x)) :rule-classes :forward-chaining)
(defthm character-alistp-forward-to-eqlable-alistp
  (implies (character-alistp x) (eqlable-alistp x)) :rule-classes :forward-chaining)

(defthm boolean-listp-cons (equal (boolean-listp (cons x y)) (and (booleanp x) (boolean-listp y))))
(defthm boolean-listp-forward
  (implies (boolean-listp (cons a lst)) (and (booleanp a) (boolean-listp lst))) :rule-classes :forward-chaining)
