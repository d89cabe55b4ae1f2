; The total order of all values, and sorting.

(defun symbol< (x y)
  (declare (xargs :guard (and (symbolp x) (symbolp y))))
  (or (string< (symbol-name x) (symbol-name y))
      (and (equal (symbol-name x) (symbol-name y)) (string< (symbol-package-name x) (symbol-package-name y)))))

(defun alphorder (x y)
  (declare (xargs :guard (and (atom x) (atom y))))
  (cond ((rationalp x) (if (rationalp y) (<= x y) t))
        ((rationalp y) nil)
        ((complex-rationalp x) (if (complex-rationalp y) (<= x y) t))
        ((complex-rationalp y) nil)
        ((characterp x) (if (characterp y) (<= (char-code x) (char-code y)) t))
        ((characterp y) nil)
        ((stringp x) (if (stringp y) (and (string<= x y) t) t))
        ((stringp y) nil)
        ((symbolp x) (if (symbolp y) (not (symbol< y x)) t))
        ((symbolp y) nil)
        (t (bad-atom<= x y))))

(defun lexorder (x y)
  (declare (xargs :measure (acl2-count x)))
  (cond ((atom x) (if (atom y) (alphorder x y) t))
        ((atom y) nil)
        ((equal (car x) (car y)) (lexorder (cdr x) (cdr y)))
        (t (lexorder (car x) (car y)))))

(defaxiom booleanp-bad-atom<=
  (or (equal (bad-atom<= x y) t) (equal (bad-atom<= x y) nil)) :rule-classes :type-prescription)
(defaxiom bad-atom<=-antisymmetric
  (implies (and (bad-atom x) (bad-atom y) (bad-atom<= x y) (bad-atom<= y x)) (equal x y)) :rule-classes nil)
(defaxiom bad-atom<=-transitive
  (implies (and (bad-atom<= x y) (bad-atom<= y z) (bad-atom x) (bad-atom y) (bad-atom z)) (bad-atom<= x z)))
(defaxiom bad-atom<=-total
  (implies (and (bad-atom x) (bad-atom y)) (or (bad-atom<= x y) (bad-atom<= y x))) :rule-classes nil)

(defaxiom string<-l-asymmetric
  (implies (and (eqlable-listp x1) (eqlable-listp x2) (integerp i) (string<-l x1 x2 i)) (not (string<-l x2 x1 i))))
(defaxiom string<-l-transitive
  (implies (and (string<-l x y i) (string<-l y z j) (integerp i) (integerp j) (integerp k)
                (character-listp x) (character-listp y) (character-listp z))
           (string<-l x z k)))
(defaxiom string<-l-trichotomy
  (implies (and (not (string<-l x y i)) (integerp i) (integerp j) (character-listp x) (character-listp y))
           (iff (string<-l y x j) (not (equal x y)))))

(defaxiom symbol<-asymmetric (implies (symbol< sym1 sym2) (not (symbol< sym2 sym1))))
(defaxiom symbol<-transitive
  (implies (and (symbol< x y) (symbol< y z) (symbolp x) (symbolp y) (symbolp z)) (symbol< x z)))
(defaxiom symbol<-trichotomy
  (implies (and (symbolp x) (symbolp y) (not (symbol< x y))) (iff (symbol< y x) (not (equal x y)))))
(defaxiom symbol<-irreflexive (implies (symbolp x) (not (symbol< x x))))

(defaxiom alphorder-reflexive (implies (not (consp x)) (alphorder x x)))
(defaxiom alphorder-transitive
  (implies (and (alphorder x y) (alphorder y z) (not (consp x)) (not (consp y)) (not (consp z))) (alphorder x z)))
(defaxiom alphorder-anti-symmetric
  (implies (and (not (consp x)) (not (consp y)) (alphorder x y) (alphorder y x)) (equal x y))
  :rule-classes ((:forward-chaining :corollary (implies (and (alphorder x y) (not (consp x)) (not (consp y)))
                                                        (iff (alphorder y x) (equal x y))))))
(defaxiom alphorder-total
  (implies (and (not (consp x)) (not (consp y))) (or (alphorder x y) (alphorder y x)))
  :rule-classes ((:forward-chaining
                  :corollary (implies (and (not (alphorder x y)) (not (consp x)) (not (consp y))) (alphorder y x)))))

(defaxiom lexorder-reflexive (lexorder x x))
(defaxiom lexorder-anti-symmetric
  (implies (and (lexorder x y) (lexorder y x)) (equal x y)) :rule-classes :forward-chaining)
(defaxiom lexorder-transitive (implies (and (lexorder x y) (lexorder y z)) (lexorder x z)))
(defaxiom lexorder-total
  (or (lexorder x y) (lexorder y x))
  :rule-classes ((:forward-chaining :corollary (implies (not (lexorder x y)) (lexorder y x)))))

(in-theory (disable symbol< alphorder lexorder))

; Merge sort recurs on the evens and the odds of a list.
(defthm %evens-are-fewer
  (and (<= (len (evens l)) (len l)) (implies (consp (cdr l)) (< (len (evens l)) (len l)))) :rule-classes :linear)

(defun merge-lexorder (l1 l2 acc)
  (declare (xargs :guard (and (true-listp l1) (true-listp l2) (true-listp acc)) :measure (+ (len l1) (len l2))))
  (cond ((endp l1) (revappend acc l2))
        ((endp l2) (revappend acc l1))
        ((lexorder (car l1) (car l2)) (merge-lexorder (cdr l1) l2 (cons (car l1) acc)))
        (t (merge-lexorder l1 (cdr l2) (cons (car l2) acc)))))

(defun merge-sort-lexorder (l)
  (declare (xargs :guard (true-listp l) :measure (len l)))
  (if (endp (cdr l)) l (merge-lexorder (merge-sort-lexorder (evens l)) (merge-sort-lexorder (odds l)) nil)))

(defthm true-listp-merge-sort-lexorder
  (implies (and (true-listp l1) (true-listp l2)) (true-listp (merge-lexorder l1 l2 acc)))
  :rule-classes :type-prescription)

(defun merge-symbol< (l1 l2 acc)
  (declare (xargs :guard (and (symbol-listp l1) (symbol-listp l2) (true-listp acc)) :measure (+ (len l1) (len l2))))
  (cond ((endp l1) (revappend acc l2))
        ((endp l2) (revappend acc l1))
        ((symbol< (car l1) (car l2)) (merge-symbol< (cdr l1) l2 (cons (car l1) acc)))
        (t (merge-symbol< l1 (cdr l2) (cons (car l2) acc)))))

(defun merge-sort-symbol< (l)
  (declare (xargs :guard (symbol-listp l) :measure (len l)))
  (if (endp (cdr l)) l (merge-symbol< (merge-sort-symbol< (evens l)) (merge-sort-symbol< (odds l)) nil)))

(defun strict-merge-symbol< (l1 l2 acc)
  (declare (xargs :guard (and (symbol-listp l1) (symbol-listp l2) (true-listp acc)) :measure (+ (len l1) (len l2))))
  (cond ((endp l1) (revappend acc l2))
        ((endp l2) (revappend acc l1))
        ((equal (car l1) (car l2)) (strict-merge-symbol< (cdr l1) (cdr l2) (cons (car l1) acc)))
        ((symbol< (car l1) (car l2)) (strict-merge-symbol< (cdr l1) l2 (cons (car l1) acc)))
        (t (strict-merge-symbol< l1 (cdr l2) (cons (car l2) acc)))))

(defun strict-merge-sort-symbol< (l)
  (declare (xargs :guard (symbol-listp l) :measure (len l)))
  (if (endp (cdr l))
      l
    (strict-merge-symbol< (strict-merge-sort-symbol< (evens l)) (strict-merge-sort-symbol< (odds l)) nil)))

(defun strict-symbol<-sortedp (x)
  (declare (xargs :guard (symbol-listp x)))
  (or (endp x) (null (cdr x)) (and (symbol< (car x) (cadr x)) (strict-symbol<-sortedp (cdr x)))))

(defun sort-symbol-listp (x)
  (declare (xargs :guard (symbol-listp x)))
  (if (strict-symbol<-sortedp x) x (strict-merge-sort-symbol< x)))

(defaxiom symbol-listp-strict-merge-sort-symbol<
  (implies (symbol-listp x) (symbol-listp (strict-merge-sort-symbol< x))))
(in-theory (disable %evens-are-fewer))
