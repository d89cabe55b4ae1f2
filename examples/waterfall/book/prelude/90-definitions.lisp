; Macros that take values apart, and that define functions. The names that start with % are their helpers.

; The domain of a relation that is well founded on all values.
(defun %anything (x) (declare (ignore x)) t)

(defun %with-suffix (symbol suffix)
  (declare (xargs :mode :program))
  (intern-in-package-of-symbol
   (coerce (append (coerce (symbol-name symbol) 'list) (coerce suffix 'list)) 'string)
   (if (equal (symbol-package-name symbol) "COMMON-LISP") '%with-suffix symbol)))

; Adds to tests and bindings, both in reverse order, what it takes for the term x to match pattern.
(defun %match (x pattern tests bindings)
  (declare (xargs :mode :program))
  (let ((letters (and (symbolp pattern) (coerce (symbol-name pattern) 'list))))
    (cond ((eq pattern '&) (mv tests bindings))
          ((and (consp pattern) (eq (car pattern) 'quote~) (consp (cdr pattern)) (null (cddr pattern)))
           (mv (list* `(equal (symbol-name ,x) ,(symbol-name (cadr pattern))) `(symbolp ,x) tests) bindings))
          ((and (consp pattern) (not (and (eq (car pattern) 'quote) (consp (cdr pattern)) (null (cddr pattern)))))
           (mv-let (tests bindings)
             (%match `(car ,x) (car pattern) (cons `(consp ,x) tests) bindings)
             (%match `(cdr ,x) (cdr pattern) tests bindings)))
          ((or (not (symbolp pattern))
               (member pattern '(t nil))
               (equal (symbol-package-name pattern) "KEYWORD")
               (eql (car letters) #\*))
           (mv (cons `(equal ,x ,pattern) tests) bindings))
          ((eql (car letters) #\!)
           (mv (cons `(equal ,x ,(intern-in-package-of-symbol (coerce (cdr letters) 'string) pattern)) tests)
               bindings))
          ((assoc pattern bindings) (mv (cons `(equal ,x ,(cadr (assoc pattern bindings))) tests) bindings))
          (t (mv tests (cons (list pattern x) bindings))))))

(defun %match-clauses (x clauses)
  (declare (xargs :mode :program))
  (cond ((atom clauses) nil)
        ((and (eq (caar clauses) '&) (cdr clauses)) (er hard 'case-match "The clause for & must be the last."))
        (t (mv-let (tests bindings)
             (%match x (caar clauses) nil nil)
             (cons `((and ,@(revappend tests nil)) (let ,(revappend bindings nil) ,@(cdar clauses)))
                   (%match-clauses x (cdr clauses)))))))

(defmacro case-match (x &rest clauses)
  (declare (xargs :guard (symbolp x)))
  (cons 'cond (%match-clauses x clauses)))

(defmacro defn (name formals &rest rest) `(defun ,name ,formals (declare (xargs :guard t)) ,@rest))
(defmacro defnd (name formals &rest rest) `(defund ,name ,formals (declare (xargs :guard t)) ,@rest))

; A function whose name has a suffix, and a macro without the suffix that stands for it.
(defun %aliased-defun (head name suffix formals rest)
  (declare (xargs :mode :program))
  (let ((function (%with-suffix name suffix)))
    `(progn (defmacro ,name ,formals (list ',function ,@formals))
            (add-macro-fn ,name ,function)
            (,head ,function ,formals ,@rest))))

(defmacro defun-inline (name formals &rest rest) (%aliased-defun 'defun name "$INLINE" formals rest))
(defmacro defund-inline (name formals &rest rest) (%aliased-defun 'defund name "$INLINE" formals rest))
(defmacro defun-notinline (name formals &rest rest) (%aliased-defun 'defun name "$NOTINLINE" formals rest))
(defmacro defund-notinline (name formals &rest rest) (%aliased-defun 'defund name "$NOTINLINE" formals rest))

(defun %stars (list)
  (declare (xargs :mode :program))
  (and (consp list) (cons '* (%stars (cdr list)))))

; A quantified formula is true exactly if its body is true of a witness that a defchoose picks. defchoose.go sorts
; the arguments of a defun-sk, and runs this.
(defmacro %defun-sk (name formals declarations quantifier variables body
                          &key skolem-name thm-name rewrite strengthen constrain witness-dcls quant-ok verbose)
  (let* ((forall (eq quantifier 'forall))
         (call (cons name formals))
         (witness (or skolem-name (%with-suffix name "-WITNESS")))
         (definition (cond ((eq constrain t) (%with-suffix name "-DEFINITION")) (constrain) (t name)))
         (meaning (if (cdr variables)
                      `(mv-let ,variables (,witness ,@formals) ,body)
                    `(let ((,(car variables) (,witness ,@formals))) ,body)))
         (defun `(defun-nx ,name ,formals ,@declarations ,@witness-dcls ,meaning)))
    `(encapsulate (((,witness ,@(%stars formals)) => ,(if (cdr variables) (cons 'mv (%stars variables)) '*))
                   ,@(and constrain `(((,name ,@(%stars formals)) => *))))
       (logic)
       (local (defchoose ,witness ,variables ,formals ,(if forall `(not ,body) body) :strengthen ,strengthen))
       ,@(and strengthen
              `((defthm ,(%with-suffix witness "-STRENGTHEN")
                  (%strengthening ,witness ,variables ,formals ,(if forall `(not ,body) body))
                  :hints (("Goal" :use ,witness :in-theory (theory 'minimal-theory)))
                  :rule-classes nil)))
       ,@(if constrain
             `((local ,defun)
               (defthm ,definition (equal ,call ,meaning)
                 :hints (("Goal" :use ,name :in-theory (theory 'minimal-theory)))
                 :rule-classes :definition))
           (list defun))
       (defthm ,(or thm-name (%with-suffix name (if forall "-NECC" "-SUFF")))
         ,(cond ((not forall) `(implies ,body ,call))
                ((eq rewrite :direct) `(implies ,call ,body))
                ((member rewrite '(nil :default)) `(implies (not ,body) (not ,call)))
                (t rewrite))
         :hints (("Goal" :use (,witness ,name) :in-theory (theory 'minimal-theory)))))))

; The primitives of ACL2(p). In the logic they mean what their serial versions mean.
(defun %without-granularity (forms)
  (declare (xargs :mode :program))
  (case-match forms
    ((('declare ('granularity &)) . rest) rest)
    (& forms)))

(defmacro plet (&rest forms) (cons 'let (%without-granularity forms)))
(defmacro pargs (&rest forms) `(let () ,@(%without-granularity forms)))
(defmacro pand (&rest forms) `(and ,@(%without-granularity forms) t))
(defmacro por (&rest forms) `(if (or ,@(%without-granularity forms)) t nil))

(defmacro defun-with-guard-check (name args guard body)
  `(progn (defun ,(add-suffix-to-fn name "$GUARD-CHECK") ,args (declare (xargs :guard ,guard)) t)
          (defun ,name ,args (declare (xargs :guard ,guard)) ,body)))

(defmacro with-guard-checking (setting form) `(prog2$ ,setting ,form))
(defmacro set-measure-function (name) `(table acl2-defaults-table :measure-function ',name))
