; What books use in macros and in program mode. ACL2 has some of these functions in the logic too; see unknown.go.

(defconst *hint-keywords*
  '(:use :cases :by :bdd :clause-processor :or :computed-hint-replacement :error :no-op :no-thanks :expand
    :case-split-limitations :restrict :do-not :do-not-induct :hands-off :in-theory :nonlinearp :backchain-limit-rw
    :reorder :backtrack :induct :rw-cache-state))

(defconst *xargs-keywords*
  '(:guard :guard-hints :guard-debug :guard-simplify :hints :measure :measure-debug :ruler-extenders :mode
    :non-executable :normalize :otf-flg :stobjs :verify-guards :well-founded-relation :split-types :loop$-recursion
    :type-prescription))

(defconst *valid-output-names*
  '(proof-tree error warning! warning observation prove event summary proof-builder comment history))

(defconst *fmt-ctx-spacers*
  '(defun mutual-recursion defuns defthm defaxiom defconst defstobj defabsstobj defpkg deflabel deftheory defchoose
    verify-guards verify-termination defmacro in-theory in-arithmetic-theory regenerate-tau-database push-untouchable
    remove-untouchable reset-prehistory disable-ubt set-body table encapsulate include-book))

(defconst *acl2-defaults-table-macros*
  '(add-include-book-dir add-match-free-override defttag delete-include-book-dir logic program set-backchain-limit
    set-bogus-defun-hints-ok set-bogus-mutual-recursion-ok set-case-split-limitations set-compile-fns
    set-default-backchain-limit set-enforce-redundancy set-ignore-ok set-irrelevant-formals-ok set-let*-abstractionp
    set-match-free-default set-measure-function set-non-linearp set-prover-step-limit set-rewrite-stack-limit
    set-ruler-extenders set-state-ok set-tau-auto-mode set-verify-guards-eagerness set-well-founded-relation))

(defconst *untranslate-boolean-primitives* '(equal))
(defconst *event-index-interval* 10)
(defconst *fake-rune-for-anonymous-enabled-rule* '(:fake-rune-for-anonymous-enabled-rule nil))
(defconst *file-types* '(:character :byte :object))
(defconst *inline-suffix* "$INLINE")
(defconst *standard-co* 'acl2-output-channel::standard-character-output-0)

(defconst *expandable-boot-strap-non-rec-fns*
  '(not implies eq atom eql = /= null endp zerop synp plusp minusp listp return-last mv-list cons-with-hint the-check
    wormhole-eval force case-split double-rewrite))

(defmacro read-file-into-string (filename &key (start '0) bytes)
  `(read-file-into-string2 ,filename ,start ,bytes state))

; These are like value and er-let*, for a pair of values with no state.
(defmacro value-cmp (x) `(mv nil ,x))

(defmacro er-let*-cmp (bindings body)
  (if bindings
      `(mv-let (%error ,(caar bindings))
         ,(cadar bindings)
         (if %error (mv %error ,(caar bindings)) (er-let*-cmp ,(cdr bindings) ,body)))
    body))

(program)

(defun union-eq-exec (l1 l2) (union-equal l1 l2))
(defun set-difference-eq-exec (l1 l2) (set-difference-equal l1 l2))
(defun intersection-eq-exec (l1 l2) (intersection-equal l1 l2))
(defun defconst-name (name) (packn-pos (list "*" name "*") name))
(defun pairlis2 (x y) (if (endp y) nil (acons (car x) (car y) (pairlis2 (cdr x) (cdr y)))))

(defun legal-case-clausesp (tl)
  (if (consp tl)
      (and (doublet-listp (list (car tl)))
           (or (eqlablep (caar tl)) (eqlable-listp (caar tl)))
           (or (null (cdr tl)) (not (member-equal (caar tl) '(t otherwise))))
           (legal-case-clausesp (cdr tl)))
    (null tl)))

(defun %options-alist (options keys alist)
  (cond ((endp options) alist)
        ((and (keywordp (car options)) (consp (cdr options)) (member-equal (car options) keys)
              (not (assoc-equal (car options) alist)))
         (%options-alist (cddr options) keys (acons (car options) (cadr options) alist)))
        (t t)))

(defun %before-keyword (x) (if (or (endp x) (keywordp (car x))) nil (cons (car x) (%before-keyword (cdr x)))))

(defun split-at-first-keyword (args)
  (let ((before (%before-keyword args))) (mv before (nthcdr (len before) args))))

(defun partition-rest-and-keyword-args (x keys)
  (mv-let (before options) (split-at-first-keyword x)
    (let ((alist (%options-alist options keys nil))) (if (eq alist t) (mv t nil nil) (mv nil before alist)))))

(defun translate-declaration-to-guard (x var wrld) (prog2$ (%check-type x nil) (list '%typep var x)))

(defun macro-vars (args)
  (cond ((endp args) nil)
        ((lambda-keywordp (car args)) (macro-vars (cdr args)))
        ((atom (car args)) (cons (car args) (macro-vars (cdr args))))
        (t (append (list (if (consp (caar args)) (cadr (caar args)) (caar args)))
                   (cddr (car args))
                   (macro-vars (cdr args))))))

(defun make-var-lst (sym n)
  (if (zp n) nil (append (make-var-lst sym (- n 1)) (list (packn-pos (list sym (- n 1)) sym)))))

(logic)
