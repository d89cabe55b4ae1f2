; The recognizers of lists and association lists whose elements have one type.

(defun atom-listp (lst) (if (consp lst) (and (atom (car lst)) (atom-listp (cdr lst))) (equal lst nil)))
(defun eqlable-listp (l) (if (consp l) (and (eqlablep (car l)) (eqlable-listp (cdr l))) (equal l nil)))
(defun symbol-listp (lst) (if (consp lst) (and (symbolp (car lst)) (symbol-listp (cdr lst))) (equal lst nil)))
(defun keyword-listp (x) (if (consp x) (and (keywordp (car x)) (keyword-listp (cdr x))) (equal x nil)))
(defun boolean-listp (lst) (if (consp lst) (and (booleanp (car lst)) (boolean-listp (cdr lst))) (equal lst nil)))
(defun character-listp (l) (if (consp l) (and (characterp (car l)) (character-listp (cdr l))) (equal l nil)))
(defun string-listp (x) (if (consp x) (and (stringp (car x)) (string-listp (cdr x))) (equal x nil)))
(defun acl2-number-listp (l) (if (consp l) (and (acl2-numberp (car l)) (acl2-number-listp (cdr l))) (equal l nil)))
(defun rational-listp (l) (if (consp l) (and (rationalp (car l)) (rational-listp (cdr l))) (equal l nil)))
(defun integer-listp (l) (if (consp l) (and (integerp (car l)) (integer-listp (cdr l))) (equal l nil)))
(defun nat-listp (l) (if (consp l) (and (natp (car l)) (nat-listp (cdr l))) (equal l nil)))
(defun pos-listp (l) (if (consp l) (and (posp (car l)) (pos-listp (cdr l))) (equal l nil)))
(defun true-list-listp (x) (if (consp x) (and (true-listp (car x)) (true-list-listp (cdr x))) (equal x nil)))
(defun symbol-list-listp (x) (if (consp x) (and (symbol-listp (car x)) (symbol-list-listp (cdr x))) (equal x nil)))
(defun good-atom-listp (lst)
  (if (consp lst) (and (or (eqlablep (car lst)) (stringp (car lst))) (good-atom-listp (cdr lst))) (equal lst nil)))
(defun doublet-listp (x)
  (if (consp x) (and (true-listp (car x)) (equal (length (car x)) 2) (doublet-listp (cdr x))) (equal x nil)))

(defun alistp (l) (if (consp l) (and (consp (car l)) (alistp (cdr l))) (equal l nil)))
(defun symbol-alistp (x) (if (consp x) (and (consp (car x)) (symbolp (caar x)) (symbol-alistp (cdr x))) (equal x nil)))
(defun eqlable-alistp (x)
  (if (consp x) (and (consp (car x)) (eqlablep (caar x)) (eqlable-alistp (cdr x))) (equal x nil)))
(defun character-alistp (x)
  (if (consp x) (and (consp (car x)) (characterp (caar x)) (character-alistp (cdr x))) (equal x nil)))
(defun nat-alistp (x) (if (consp x) (and (consp (car x)) (natp (caar x)) (nat-alistp (cdr x))) (equal x nil)))
(defun r-symbol-alistp (x)
  (if (consp x) (and (consp (car x)) (symbolp (cdar x)) (r-symbol-alistp (cdr x))) (equal x nil)))
(defun r-eqlable-alistp (x)
  (if (consp x) (and (consp (car x)) (eqlablep (cdar x)) (r-eqlable-alistp (cdr x))) (equal x nil)))

(defun symbol-doublet-listp (lst)
  (if (consp lst)
      (and (consp (car lst)) (symbolp (caar lst)) (consp (cdar lst)) (null (cddar lst))
           (symbol-doublet-listp (cdr lst)))
    (equal lst nil)))

(defun keyword-value-listp (l)
  (if (consp l) (and (keywordp (car l)) (consp (cdr l)) (keyword-value-listp (cddr l))) (equal l nil)))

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
