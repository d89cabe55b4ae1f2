; Terms as data, for macros, syntaxp hypotheses and metafunctions.

(defconst *t* ''t)
(defconst *nil* ''nil)
(defconst *0* ''0)
(defconst *1* ''1)
(defconst *-1* ''-1)

(defmacro variablep (x) (list 'atom x))
(defmacro nvariablep (x) (list 'consp x))
(defmacro fquotep (x) `(eq 'quote (car ,x)))
(defmacro unquote (x) (list 'cadr x))
(defmacro ffn-symb (x) (list 'car x))
(defmacro ffn-symb-p (x fn) `(and (consp ,x) (eq (car ,x) ,fn)))
(defmacro fargs (x) (list 'cdr x))
(defun %cdrs (n x) (if (zp n) x (list 'cdr (%cdrs (- n 1) x))))
(defmacro fargn (x n) (declare (xargs :guard (posp n))) (list 'car (%cdrs n x)))
(defmacro flambdap (fn) (list 'consp fn))
(defmacro flambda-applicationp (x) `(consp (car ,x)))
(defmacro lambda-formals (fn) (list 'cadr fn))
(defmacro lambda-body (fn) (list 'caddr fn))
(defmacro make-lambda (formals body) `(list 'lambda ,formals ,body))
(defmacro fcons-term (fn args) (list 'cons fn args))
(defmacro fcons-term* (&rest parts) (cons 'list parts))

(defun quotep (x) (and (consp x) (eq (car x) 'quote)))
(defun kwote (x) (list 'quote x))
(defun maybe-kwote (x)
  (if (or (consp x) (bad-atom x) (and (symbolp x) (not (booleanp x)) (not (keywordp x)))) (kwote x) x))
(defun fn-symb (x) (and (not (quotep x)) (car x)))
(defun throw-nonexec-error (fn actuals) (hard-error fn "This function cannot be evaluated." nil))
(defun kwote-lst (lst)
  (declare (xargs :guard (true-listp lst)))
  (if (endp lst) nil (cons (kwote (car lst)) (kwote-lst (cdr lst)))))

(mutual-recursion
 (defun pseudo-termp (x)
   (cond ((atom x) (symbolp x))
         ((eq (car x) 'quote) (and (consp (cdr x)) (null (cddr x))))
         ((not (true-listp x)) nil)
         ((not (pseudo-term-listp (cdr x))) nil)
         ((symbolp (car x)) t)
         (t (and (true-listp (car x))
                 (equal (length (car x)) 3)
                 (eq (caar x) 'lambda)
                 (symbol-listp (lambda-formals (car x)))
                 (pseudo-termp (lambda-body (car x)))
                 (equal (length (lambda-formals (car x))) (length (cdr x)))))))
 (defun pseudo-term-listp (lst)
   (if (consp lst) (and (pseudo-termp (car lst)) (pseudo-term-listp (cdr lst))) (equal lst nil))))

(defun pseudo-term-list-listp (l)
  (if (consp l) (and (pseudo-term-listp (car l)) (pseudo-term-list-listp (cdr l))) (equal l nil)))

(defthm pseudo-term-listp-forward-to-true-listp
  (implies (pseudo-term-listp x) (true-listp x)) :rule-classes :forward-chaining)

(mutual-recursion
 (defun all-vars1 (term ans)
   (declare (xargs :guard (and (pseudo-termp term) (symbol-listp ans)) :measure (acl2-count term)))
   (cond ((atom term) (add-to-set-equal term ans)) ((fquotep term) ans) (t (all-vars1-lst (cdr term) ans))))
 (defun all-vars1-lst (lst ans)
   (declare (xargs :guard (and (pseudo-term-listp lst) (symbol-listp ans)) :measure (acl2-count lst)))
   (if (endp lst) ans (all-vars1-lst (cdr lst) (all-vars1 (car lst) ans)))))

(defun all-vars (term) (declare (xargs :guard (pseudo-termp term))) (all-vars1 term nil))

(mutual-recursion
 (defun ffnnamep (fn term)
   (declare (xargs :guard (pseudo-termp term) :measure (acl2-count term)))
   (cond ((or (atom term) (fquotep term)) nil)
         ((equal fn (car term)) t)
         ((and (consp (car term)) (ffnnamep fn (lambda-body (car term)))) t)
         (t (ffnnamep-lst fn (cdr term)))))
 (defun ffnnamep-lst (fn l)
   (declare (xargs :guard (pseudo-term-listp l) :measure (acl2-count l)))
   (if (endp l) nil (or (ffnnamep fn (car l)) (ffnnamep-lst fn (cdr l))))))

; If flg is true, x is a list of terms.
(defun all-fnnames1 (flg x acc)
  (declare (xargs :guard (and (true-listp acc) (if flg (pseudo-term-listp x) (pseudo-termp x)))
                  :measure (acl2-count x)))
  (cond ((atom x) acc)
        (flg (all-fnnames1 nil (car x) (all-fnnames1 t (cdr x) acc)))
        ((fquotep x) acc)
        ((consp (car x)) (all-fnnames1 nil (lambda-body (car x)) (all-fnnames1 t (cdr x) acc)))
        (t (all-fnnames1 t (cdr x) (add-to-set-equal (car x) acc)))))

(defmacro all-fnnames (term) `(all-fnnames1 nil ,term nil))
(defmacro all-fnnames-lst (lst) `(all-fnnames1 t ,lst nil))

(defun dumb-negate-lit (term)
  (declare (xargs :guard (pseudo-termp term)))
  (cond ((atom term) (list 'not term))
        ((fquotep term) (if (equal term *nil*) *t* *nil*))
        ((eq (car term) 'not) (cadr term))
        ((and (eq (car term) 'equal) (equal (caddr term) *nil*)) (cadr term))
        ((and (eq (car term) 'equal) (equal (cadr term) *nil*)) (caddr term))
        (t (list 'not term))))

(defun conjoin2 (t1 t2)
  (cond ((or (equal t1 *nil*) (equal t2 *nil*)) *nil*)
        ((equal t1 *t*) t2)
        ((equal t2 *t*) t1)
        (t (list 'if t1 t2 *nil*))))

(defun disjoin2 (t1 t2)
  (cond ((or (equal t1 *t*) (equal t2 *t*)) *t*)
        ((equal t1 *nil*) t2)
        ((equal t2 *nil*) t1)
        (t (list 'if t1 *t* t2))))

(defun conjoin (l)
  (declare (xargs :guard (true-listp l)))
  (cond ((endp l) *t*) ((endp (cdr l)) (car l)) (t (conjoin2 (car l) (conjoin (cdr l))))))

(defun disjoin (lst)
  (declare (xargs :guard (true-listp lst)))
  (cond ((endp lst) *nil*) ((endp (cdr lst)) (car lst)) (t (disjoin2 (car lst) (disjoin (cdr lst))))))

(defun disjoin-lst (clause-list)
  (declare (xargs :guard (true-list-listp clause-list)))
  (if (endp clause-list) nil (cons (disjoin (car clause-list)) (disjoin-lst (cdr clause-list)))))

(defun conjoin-clauses (clause-list)
  (declare (xargs :guard (true-list-listp clause-list)))
  (conjoin (disjoin-lst clause-list)))

; The size of a constant in the order of terms, added to acc. It stops at 200000, or once calls reaches 1000.
(defun %atom-size (x)
  (cond ((integerp x) (if (< x 0) (- 2 x) (+ 1 x)))
        ((null x) 8)
        ((symbolp x) (+ 2 (* 2 (length (symbol-name x)))))
        ((stringp x) (+ 1 (* 2 (length x))))
        (t 1)))

(defun %constant-size (x acc calls)
  (declare (xargs :measure (nfix (- 1000 calls))))
  (if (or (not (natp calls)) (<= 1000 calls) (<= 200000 acc))
      200000
    (let ((halves (cond ((consp x) x)
                        ((complex-rationalp x) (cons (imagpart x) (realpart x)))
                        ((and (rationalp x) (not (integerp x))) (cons (denominator x) (numerator x))))))
      (if halves
          (%constant-size (cdr halves) (%constant-size (car halves) (+ acc 1) (+ calls 1)) (+ calls 2))
        (min 200000 (+ acc (%atom-size x)))))))

; How many variables or calls x has, or the size of its constants. If is-list is true, x is a list of terms.
(defun %term-count (what is-list x)
  (declare (xargs :measure (acl2-count x)))
  (cond ((atom x) (if (and (not is-list) (eq what :variables)) 1 0))
        (is-list (+ (%term-count what nil (car x)) (%term-count what t (cdr x))))
        ((fquotep x) (if (eq what :constants) (%constant-size (cadr x) 0 0) 0))
        (t (+ (if (eq what :calls) 1 0) (%term-count what t (cdr x))))))

(defun %term-key (x) (list (%term-count :variables nil x) (%term-count :calls nil x) (%term-count :constants nil x) x))

(defund term-order (term1 term2)
  (declare (xargs :guard (and (pseudo-termp term1) (pseudo-termp term2))))
  (lexorder (%term-key term1) (%term-key term2)))

(defun merge-term-order (l1 l2)
  (declare (xargs :guard (and (pseudo-term-listp l1) (pseudo-term-listp l2)) :measure (+ (len l1) (len l2))))
  (cond ((endp l1) l2)
        ((endp l2) l1)
        ((term-order (car l1) (car l2)) (cons (car l1) (merge-term-order (cdr l1) l2)))
        (t (cons (car l2) (merge-term-order l1 (cdr l2))))))

(defun merge-sort-term-order (l)
  (declare (xargs :guard (pseudo-term-listp l)
                  :measure (len l)
                  :hints (("Goal" :in-theory (enable %evens-are-fewer)))))
  (if (endp (cdr l)) l (merge-term-order (merge-sort-term-order (evens l)) (merge-sort-term-order (odds l)))))

(defun %has-prefix (prefix name) (equal (take (length prefix) (coerce name 'list)) (coerce prefix 'list)))

; Whether Common Lisp or ACL2 reserves a symbol of COMMON-LISP, though its name is not between asterisks.
(defun %is-reserved (x)
  (let ((name (symbol-name x)))
    (or (%has-prefix "BOOLE-" name)
        (%has-prefix "LEAST-" name)
        (%has-prefix "MOST-" name)
        (%has-prefix "NOLISPE-" (reverse name))
        (%has-prefix "TIMIL-" (reverse name))
        (member-equal x '(+ ++ +++ - / // /// = break character fill internal-time-units-per-second
                          lambda-list-keywords pi prin1 replace)))))

(defund legal-variable-or-constant-namep (name)
  (let ((letters (coerce (symbol-name name) 'list))
        (is-lisp (equal (symbol-package-name name) "COMMON-LISP")))
    (cond ((or (not (symbolp name)) (keywordp name) (equal (car letters) #\&)) nil)
          ((booleanp name) 'constant)
          ((and (equal (car letters) #\*) (equal (last letters) '(#\*))) (and (not is-lisp) 'constant))
          ((and is-lisp (or (%is-reserved name) (not (member-equal name (pkg-imports "ACL2"))))) nil)
          (t 'variable))))

(defun legal-variablep (name) (eq (legal-variable-or-constant-namep name) 'variable))
(defun legal-constantp (name) (eq (legal-variable-or-constant-namep name) 'constant))

(defthm legal-variable-or-constant-namep-implies-symbolp
  (implies (not (symbolp x)) (not (legal-variable-or-constant-namep x)))
  :hints (("Goal" :in-theory (enable legal-variable-or-constant-namep))))

(defun arglistp1 (lst) (if (consp lst) (and (legal-variablep (car lst)) (arglistp1 (cdr lst))) (equal lst nil)))
(defun arglistp (lst) (and (arglistp1 lst) (no-duplicatesp-equal lst)))

(defun quote-listp (l)
  (declare (xargs :guard (true-listp l)))
  (or (null l) (and (quotep (car l)) (quote-listp (cdr l)))))

(defun dumb-negate-lit-lst (lst)
  (declare (xargs :guard (pseudo-term-listp lst)))
  (if (endp lst) nil (cons (dumb-negate-lit (car lst)) (dumb-negate-lit-lst (cdr lst)))))

(defun cond-clausesp (clauses)
  (if (consp clauses)
      (and (consp (car clauses)) (true-listp (car clauses)) (< (len (car clauses)) 3) (cond-clausesp (cdr clauses)))
    (equal clauses nil)))

(defun lambda-keywordp (x) (and (symbolp x) (equal (string<= "&" (symbol-name x)) 1)))
