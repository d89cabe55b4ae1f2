; What a make-event may ask of ACL2 itself. Each of these gives ACL2's answer, or fails.

(program)

(defmacro default-state-vars (state-p) nil)
(defun current-package (state) (@ current-package))
(defun macro-args (x w) (getpropc x 'macro-args (list :error "This is not a macro.") w))

(defun default-defun-mode (wrld) (if (%ask :is-program-mode nil) :program :logic))

(defun rule-name-designatorp (x macro-aliases wrld) (%ask :rule-name x))

(defun equivalence-rune (fn wrld)
  (if (eq fn 'equal) '(:definition equal) (list :equivalence (%ask :equivalence-theorem fn))))

(defmacro recursivep (fn def-body-p wrld)
  (if def-body-p `(access def-body (def-body ,fn ,wrld) :recursivep) `(getpropc ,fn 'recursivep nil ,wrld)))

(defmacro disabledp (name) `(disabledp-fn ,name (ens-maybe-brr state) (w state)))

; Events are not numbered here, so the number is opaque.
(defun max-absolute-event-number (wrld) (%if-opaque wrld wrld (%fail "the events of" wrld)))

(defun %nest-calls (fn args) (if (endp (cdr args)) (car args) (list fn (car args) (%nest-calls fn (cdr args)))))

; What a call of one of ACL2's commonest macros expands to. Any other call is of a book's macro.
(defun %expand-call (x)
  (case-match x
    (('and) t)
    (('and a) a)
    (('and a . more) `(if ,a (and ,@more) nil))
    (('or a) a)
    (('or a . more) `(if ,a ,a (or ,@more)))
    (('list) nil)
    (('list a . more) `(cons ,a (list ,@more)))
    (('+ & & . &) (%nest-calls 'binary-+ (cdr x)))
    (('* & & . &) (%nest-calls 'binary-* (cdr x)))
    (('append & & . &) (%nest-calls 'binary-append (cdr x)))
    (('- a b) (cond ((acl2-numberp b) `(binary-+ ,(- b) ,a))
                    ((quotep b) (%ask :expansion x))
                    (t `(binary-+ ,a (unary-- ,b)))))
    (('1+ a) `(binary-+ 1 ,a))
    (('1- a) `(binary-+ -1 ,a))
    (('<= a b) `(not (< ,b ,a)))
    (('>= a b) `(not (< ,a ,b)))
    (('> a b) `(< ,b ,a))
    (('cadr a) `(car (cdr ,a)))
    (('cddr a) `(cdr (cdr ,a)))
    (('real/rationalp a) `(rationalp ,a))
    (& (%ask :expansion x))))

(defun %member-lambda (exec check)
  `(lambda (x l) (return-last 'mbe1-raw (,exec x l) (return-last 'progn (,check x l) (member-equal x l)))))

(mutual-recursion
 (defun %translate (x wrld)
   (cond ((legal-variablep x) x)
         ((and (legal-constantp x) (not (booleanp x))) (or (getpropc x 'const nil wrld) (%fail "the constant" x)))
         ((atom x) (kwote x))
         ((quotep x) x)
         ((and (member-equal (car x) '(member member-eq)) (equal (len x) 3))
          (cons (if (eq (car x) 'member)
                    (%member-lambda 'member-eql-exec 'member-eql-exec$guard-check)
                  (%member-lambda 'member-eq-exec 'member-eq-exec$guard-check))
                (%translate-all (cdr x) wrld)))
         ((%ask :is-function (car x)) (cons (car x) (%translate-all (cdr x) wrld)))
         (t (%translate (%expand-call x) wrld))))
 (defun %translate-all (xs wrld) (if (endp xs) nil (cons (%translate (car xs) wrld) (%translate-all (cdr xs) wrld)))))

(defun %guard-conjuncts (guards)
  (and guards
       (append (if (eq (caar guards) 'and) (cdar guards) (list (car guards))) (%guard-conjuncts (cdr guards)))))

; The guard of a function whose values of :guard are the given forms.
(defun %guard-term (guards wrld)
  (let ((conjuncts (reverse (remove-duplicates-equal (reverse (%guard-conjuncts guards))))))
    (cond ((intersectp-equal conjuncts '(nil 'nil)) *nil*)
          ((subsetp-equal conjuncts '(t 't)) :acl2-property-unbound)
          (t (%translate `(and ,@(set-difference-equal conjuncts '(t 't))) wrld)))))

(defun translate-cmp (x stobjs-out logic-modep known-stobjs ctx w state-vars)
  (prog2$ (cond ((and (not logic-modep) (eq stobjs-out t)) (%ask :term x))
                ((and (not logic-modep) (equal stobjs-out '(nil))) (%ask :single-valued-term x))
                (t (%fail "translate-cmp with these options, of" x)))
          (mv nil (%translate x w))))

(logic)
