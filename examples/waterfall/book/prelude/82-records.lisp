; Records. A record is a tree of conses, whose layout names the leaves. Unless it is cheap, its name is consed on.

(defun record-error (name rec) (hard-error 'record-error "This is not such a record." (list name rec)))

(program)

; Where each field is, in the records of ACL2 that books use.
(defconst *%record-layouts*
  '((rewrite-constant . ((active-theory rewriter-state . rw-cache-state) current-enabled-structure (pt
     restrictions-alist . expand-lst) (force-info fns-to-be-ignored-by-rewrite . terms-to-be-ignored-by-rewrite)
     (top-clause . current-clause) ((splitter-output . current-literal) . oncep-override) (nonlinearp . cheap-linearp)
     (case-split-limitations . forbidden-fns) . backchain-limit-rw))
    (prove-spec-var . ((rewrite-constant induction-hyp-terms . induction-concl-terms) (tag-tree hint-settings .
     tau-completion-alist) (pool . gag-state) user-supplied-term displayed-goal orig-hints . otf-flg))
    (metafunction-context . (rdepth type-alist obj geneqv wrld fnstack ancestors backchain-limit
     simplify-clause-pot-lst rcnst gstack ttree unify-subst))
    (clause-id . ((forcing-round . pool-lst) case-lst . primes))
    (history-entry . (processor ttree clause signal . cl-id))
    (enabled-structure . ((index-of-last-enabling . theory-array) (array-name . array-length) array-name-root .
     array-name-suffix))
    (current-literal . (not-flg . atm))
    (ancestor . (lit atm var-cnt fn-cnt p-fn-cnt tokens . bkptr))
    (type-prescription . (basic-ts (nume . term) (hyps . backchain-limit-lst) (vars . rune) . corollary))
    (linear-pot . ((loop-stopper-value . negatives) var . positives))
    (poly . (((alist parents . ttree) constant relation rational-poly-p . derived-from-not-equalityp)))
    (absstobj-info . (st$c . absstobj-tuples))
    (pequiv-pattern . (fn posn pre-rev post next))
    (def-body . ((nume hyp . concl) equiv recursivep formals rune . controller-alist))))

(defconst *%tagged-record-layouts*
  '((justification . (subset (subversive-p mp . rel) (measure . ruler-extenders)))
    (rewrite-rule . (rune nume hyps equiv lhs rhs subclass heuristic-info backchain-limit-lst var-info . match-free))
    (linear-lemma . ((nume . hyps) max-term concl backchain-limit-lst rune . match-free))
    (tests-and-call . (tests call))
    (apply$-badge . (arity out-arity . ilks))))

; The form that takes the named field from the form x, or nil if the layout has no such field.
(defun %field-of (x name layout)
  (if (consp layout)
      (or (%field-of (list 'car x) name (car layout)) (%field-of (list 'cdr x) name (cdr layout)))
    (and layout (equal (symbol-name layout) name) x)))

(defun %field-variable (field) (intern$ (symbol-name field) "ACL2-PC"))

(defun %has-field-among (keys layout)
  (and keys (or (%field-of 'x (symbol-name (car keys)) layout) (%has-field-among (cdr keys) layout))))

; The form that builds a tree from the variables that stand for keys. It takes the other fields from the form old, if
; there is one.
(defun %record-tree (keys layout old)
  (cond ((and old (not (%has-field-among keys layout))) old)
        ((consp layout)
         `(cons ,(%record-tree keys (car layout) (and old (list 'car old)))
                ,(%record-tree keys (cdr layout) (and old (list 'cdr old)))))
        (t (and (%has-field-among keys layout) (%field-variable layout)))))

(defun %field-bindings (options layout)
  (cond ((endp options) nil)
        ((%has-field-among (list (car options)) layout)
         (cons (list (%field-variable (car options)) (cadr options)) (%field-bindings (cddr options) layout)))
        (t (er hard? 'record "There is no such field."))))

(defun %checking-record (name is-cheap form)
  (if is-cheap form `(prog2$ (or (and (consp %record) (eq (car %record) ',name)) (record-error ',name %record)) ,form)))

(defun %expand-record (operation name layout is-cheap record options)
  (let ((bindings (%field-bindings options layout))
        (fields (if is-cheap '%record '(cdr %record))))
    (if (eq operation 'access)
        `(let ((%record ,record))
           ,(%checking-record name is-cheap (%field-of fields (symbol-name (car options)) layout)))
      (let* ((tree (%record-tree (evens options) layout (and (eq operation 'change) fields)))
             (whole (if is-cheap tree `(cons ',name ,tree))))
        (if (eq operation 'change)
            `(let ((%record ,record) ,@bindings) ,(%checking-record name is-cheap whole))
          `(let ,bindings ,whole))))))

(defun %record-macro (name) (add-suffix name " record"))

(defun %use-record (operation name record options)
  (let ((cheap (assoc-equal name *%record-layouts*))
        (tagged (assoc-equal name *%tagged-record-layouts*)))
    (cond ((not (keyword-value-listp options)) (er hard? 'record "Keywords and values are wanted."))
          ((or cheap tagged) (%expand-record operation name (cdr (or cheap tagged)) cheap record options))
          (t (list (%record-macro name) operation record options)))))

(defmacro access (name record field) (%use-record 'access name record (list field nil)))
(defmacro change (name record &rest options) (%use-record 'change name record options))
(defmacro make (name &rest options) (%use-record 'make name nil options))

(defun %record-tests (x layout)
  (and (consp layout)
       `((consp ,x) ,@(%record-tests (list 'car x) (car layout)) ,@(%record-tests (list 'cdr x) (cdr layout)))))

(defmacro defrec (name layout is-cheap &optional recognizer)
  `(progn (defmacro ,(%record-macro name) (operation record options)
            (%expand-record operation ',name ',layout ',is-cheap record options))
          (defun ,(or recognizer (packn-pos (list "WEAK-" name "-P") name)) (x)
            (declare (xargs :mode :logic :guard t))
            ,(if is-cheap
                 `(and ,@(%record-tests 'x layout))
               `(and (consp x) (eq (car x) ',name) ,@(%record-tests '(cdr x) layout))))))

(logic)
