; ACL2's theorems about arrays, terms and the state, on which the proofs in books rely.

(defabbrev %rows (l) (car (%header-field :dimensions l)))
(defabbrev %columns (l) (cadr (%header-field :dimensions l)))
(defabbrev %room (l) (%header-field :maximum-length l))

(defthm array1p-forward
  (implies (array1p name l)
           (and (symbolp name) (alistp l) (keyword-value-listp (cdr (assoc-equal :header l)))
                (true-listp (%header-field :dimensions l)) (equal (length (%header-field :dimensions l)) 1)
                (integerp (%rows l)) (integerp (%room l))
                (< 0 (%rows l)) (< (%rows l) (%room l)) (<= (%room l) 2147483647)
                (bounded-integer-alistp l (%rows l))))
  :rule-classes :forward-chaining)
(defthm array1p-linear
  (implies (array1p name l) (and (< 0 (%rows l)) (< (%rows l) (%room l)) (<= (%room l) 2147483647)))
  :rule-classes :linear)
(defthm array1p-cons
  (implies (and (< n (%rows l)) (not (< n 0)) (integerp n) (array1p name l)) (array1p name (cons (cons n val) l))))

(defthm array2p-forward
  (implies (array2p name l)
           (and (symbolp name) (alistp l) (keyword-value-listp (cdr (assoc-equal :header l)))
                (true-listp (%header-field :dimensions l)) (equal (length (%header-field :dimensions l)) 2)
                (integerp (%rows l)) (integerp (%columns l)) (integerp (%room l))
                (< 0 (%rows l)) (< 0 (%columns l)) (< (* (%rows l) (%columns l)) (%room l)) (<= (%room l) 2147483647)
                (bounded-integer-alistp2 l (%rows l) (%columns l))))
  :rule-classes :forward-chaining)
(defthm array2p-linear
  (implies (array2p name l)
           (and (< 0 (%rows l)) (< 0 (%columns l)) (< (* (%rows l) (%columns l)) (%room l)) (<= (%room l) 2147483647)))
  :rule-classes :linear)
(defthm array2p-cons
  (implies (and (< j (cadr (dimensions name l))) (not (< j 0)) (integerp j)
                (< i (car (dimensions name l))) (not (< i 0)) (integerp i) (array2p name l))
           (array2p name (cons (cons (cons i j) val) l))))

(defthm arities-okp-implies-arity
  (implies (and (arities-okp user-table w) (assoc-equal fn user-table))
           (equal (arity fn w) (cdr (assoc-equal fn user-table))))
  :hints (("Goal" :in-theory (enable arities-okp))))
(defthm arities-okp-implies-logicp
  (implies (and (arities-okp user-table w) (assoc-equal fn user-table)) (logicp fn w))
  :hints (("Goal" :in-theory (enable arities-okp))))

; As in ACL2, term-order opens to a call of lexorder, whose rules then show that it is an order.
(defthm %term-key-is-injective (equal (equal (%term-key x) (%term-key y)) (equal x y)))
(defthm %term-order-is-antisymmetric
  (implies (and (lexorder (%term-key x) (%term-key y)) (lexorder (%term-key y) (%term-key x))) (equal x y))
  :rule-classes :forward-chaining)
(in-theory (e/d (term-order) (%term-key)))

; This is an axiom only because state-p1 leaves open what most fields must be.
(defaxiom update-acl2-oracle-preserves-state-p1
  (implies (and (state-p1 state) (true-listp x)) (state-p1 (update-acl2-oracle x state))))
