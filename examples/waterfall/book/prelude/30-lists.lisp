; Lists as sequences.

(defmacro first (x) (list 'car x))
(defmacro rest (x) (list 'cdr x))
(defmacro second (x) (list 'cadr x))
(defmacro third (x) (list 'caddr x))
(defmacro fourth (x) (list 'cadddr x))
(defmacro fifth (x) `(car (cddddr ,x)))
(defmacro sixth (x) `(cadr (cddddr ,x)))
(defmacro seventh (x) `(caddr (cddddr ,x)))
(defmacro eighth (x) `(cadddr (cddddr ,x)))
(defmacro ninth (x) `(fifth (cddddr ,x)))
(defmacro tenth (x) `(sixth (cddddr ,x)))

(defun binary-append (x y)
  (declare (xargs :guard (true-listp x)))
  (if (endp x) y (cons (car x) (binary-append (cdr x) y))))
(defun revappend (x y) (declare (xargs :guard (true-listp x))) (if (endp x) y (revappend (cdr x) (cons (car x) y))))
(defun true-list-fix (x) (if (consp x) (cons (car x) (true-list-fix (cdr x))) nil))
(defun true-list-fix-exec (x) (if (consp x) (cons (car x) (true-list-fix-exec (cdr x))) nil))
(defmacro fix-true-list (x) (list 'true-list-fix x))
(defun last (l) (declare (xargs :guard (listp l))) (if (atom (cdr l)) l (last (cdr l))))
(defun cons-with-hint (x y hint) (cons x y))

(defun reverse (x)
  (declare (xargs :guard (or (true-listp x) (stringp x))))
  (if (stringp x) (coerce (revappend (coerce x 'list) nil) 'string) (revappend x nil)))

(defun nth (n l)
  (declare (xargs :guard (and (natp n) (true-listp l)) :measure (acl2-count n)))
  (cond ((endp l) nil) ((zp n) (car l)) (t (nth (- n 1) (cdr l)))))

(defun mv-nth (n l)
  (declare (xargs :guard (natp n) :measure (acl2-count n)))
  (cond ((atom l) nil) ((zp n) (car l)) (t (mv-nth (- n 1) (cdr l)))))

(defun nthcdr (n l) (declare (xargs :guard (and (natp n) (true-listp l)))) (if (zp n) l (nthcdr (- n 1) (cdr l))))
(defun take (n l)
  (declare (xargs :guard (and (natp n) (true-listp l))))
  (if (zp n) nil (cons (car l) (take (- n 1) (cdr l)))))

(defun first-n-ac (i l ac)
  (declare (xargs :guard (and (natp i) (true-listp l) (true-listp ac))))
  (if (zp i) (revappend ac nil) (first-n-ac (- i 1) (cdr l) (cons (car l) ac))))

(defun butlast (lst n)
  (declare (xargs :guard (and (true-listp lst) (natp n))))
  (if (< (nfix n) (len lst)) (take (- (len lst) (nfix n)) lst) nil))

(defun update-nth (key val l)
  (declare (xargs :guard (and (natp key) (true-listp l))))
  (if (zp key) (cons val (cdr l)) (cons (car l) (update-nth (- key 1) val (cdr l)))))

(defun update-nth-array (j key val l)
  (declare (xargs :guard (and (natp j) (natp key) (true-listp l) (true-listp (nth j l)))))
  (update-nth j (update-nth key val (nth j l)) l))

(defun make-list-ac (n val ac)
  (declare (xargs :guard (natp n)))
  (if (zp n) ac (make-list-ac (- n 1) val (cons val ac))))
(defmacro make-list (size &key initial-element) `(make-list-ac ,size ,initial-element nil))

(defun resize-list (lst n default-value)
  (declare (xargs :measure (acl2-count n)))
  (if (and (integerp n) (< 0 n))
      (cons (if (atom lst) default-value (car lst))
            (resize-list (if (atom lst) lst (cdr lst)) (- n 1) default-value))
    nil))

(defun evens (l) (declare (xargs :guard (true-listp l))) (if (endp l) nil (cons (car l) (evens (cddr l)))))
(defun odds (l) (declare (xargs :guard (true-listp l))) (evens (cdr l)))
(defun all-nils (lst)
  (declare (xargs :guard (true-listp lst)))
  (if (endp lst) t (and (null (car lst)) (all-nils (cdr lst)))))

(defun subseq-list (lst start end)
  (declare (xargs :guard (and (true-listp lst) (natp start) (integerp end) (<= start end))))
  (take (- end start) (nthcdr start lst)))

(defun subseq (seq start end)
  (declare (xargs :guard (and (or (true-listp seq) (stringp seq))
                              (natp start)
                              (or (null end) (and (integerp end) (<= end (length seq))))
                              (<= start (or end (length seq))))))
  (if (stringp seq)
      (coerce (subseq-list (coerce seq 'list) start (or end (length seq))) 'string)
    (subseq-list seq start (or end (length seq)))))

(defun subst (new old tree)
  (declare (xargs :guard (eqlablep old)))
  (cond ((equal old tree) new)
        ((atom tree) tree)
        (t (cons (subst new old (car tree)) (subst new old (cdr tree))))))

(defun substitute-ac (new old seq acc)
  (declare (xargs :guard (and (true-listp acc) (true-listp seq) (or (eqlablep old) (eqlable-listp seq)))))
  (cond ((endp seq) (revappend acc nil))
        ((equal old (car seq)) (substitute-ac new old (cdr seq) (cons new acc)))
        (t (substitute-ac new old (cdr seq) (cons (car seq) acc)))))

(defun substitute (new old seq)
  (declare (xargs :guard (or (and (stringp seq) (characterp new))
                             (and (true-listp seq) (or (eqlablep old) (eqlable-listp seq))))))
  (if (stringp seq)
      (coerce (substitute-ac new old (coerce seq 'list) nil) 'string)
    (substitute-ac new old seq nil)))

(defun position-equal-ac (item lst acc)
  (declare (xargs :guard (and (true-listp lst) (acl2-numberp acc))))
  (cond ((endp lst) nil)
        ((equal item (car lst)) (fix acc))
        (t (position-equal-ac item (cdr lst) (+ 1 acc)))))

(defun position-equal (item lst)
  (declare (xargs :guard (or (stringp lst) (true-listp lst))))
  (if (stringp lst) (position-equal-ac item (coerce lst 'list) 0) (position-equal-ac item lst 0)))

(defun count-listp (item x end)
  (declare (xargs :guard (and (true-listp x) (natp end)) :measure (acl2-count x)))
  (cond ((or (endp x) (zp end)) 0)
        ((equal item (car x)) (+ 1 (count-listp item (cdr x) (- end 1))))
        (t (count-listp item (cdr x) (- end 1)))))

(defthm true-listp-append (implies (true-listp b) (true-listp (append a b))) :rule-classes :type-prescription)
(defthm append-to-nil (implies (true-listp x) (equal (append x nil) x)))
(defthm true-listp-take (true-listp (take n l)) :rule-classes :type-prescription)
(defthm true-listp-revappend-type-prescription
  (implies (true-listp y) (true-listp (revappend x y))) :rule-classes :type-prescription)
(defthm true-listp-first-n-ac-type-prescription (true-listp (first-n-ac i l ac)) :rule-classes :type-prescription)
(defthm true-listp-nthcdr-type-prescription
  (implies (true-listp x) (true-listp (nthcdr n x))) :rule-classes :type-prescription)
(defthm true-listp-update-nth
  (implies (true-listp l) (true-listp (update-nth key val l))) :rule-classes :type-prescription)
(defthm stringp-subseq-type-prescription
  (implies (stringp seq) (stringp (subseq seq start end))) :rule-classes :type-prescription)
(defthm true-listp-subseq-type-prescription
  (implies (not (stringp seq)) (true-listp (subseq seq start end))) :rule-classes :type-prescription)
(defthm stringp-substitute-type-prescription
  (implies (stringp seq) (stringp (substitute new old seq))) :rule-classes :type-prescription)
(defthm true-listp-substitute-type-prescription
  (implies (not (stringp seq)) (true-listp (substitute new old seq))) :rule-classes :type-prescription)
(defthm natp-position-equal-ac
  (implies (natp acc) (or (natp (position-equal-ac item lst acc)) (equal (position-equal-ac item lst acc) nil)))
  :rule-classes :type-prescription)

(defthm nth-0-cons (equal (nth 0 (cons a l)) a))
(defthm nth-add1 (implies (and (integerp n) (>= n 0)) (equal (nth (+ 1 n) (cons a l)) (nth n l))))
(defthm nth-update-nth (equal (nth m (update-nth n val l)) (if (equal (nfix m) (nfix n)) val (nth m l))))
(defthm nth-update-nth-array
  (equal (nth m (update-nth-array n i val l))
         (if (equal (nfix m) (nfix n)) (update-nth i val (nth m l)) (nth m l))))
(defthm eqlablep-nth (implies (eqlable-listp x) (eqlablep (nth n x))))
(defthm characterp-nth (implies (and (character-listp x) (<= 0 i) (< i (len x))) (characterp (nth i x))))
(defthm character-listp-append
  (implies (true-listp x) (equal (character-listp (append x y)) (and (character-listp x) (character-listp y)))))
(defthm character-listp-revappend
  (implies (true-listp x) (equal (character-listp (revappend x y)) (and (character-listp x) (character-listp y)))))

(defmacro position-ac (item lst acc) (list 'position-equal-ac item lst acc))
(add-macro-alias position-ac position-equal-ac)
