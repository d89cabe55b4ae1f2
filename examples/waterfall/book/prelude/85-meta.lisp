; What metafunctions and syntaxp hypotheses may ask of ACL2's rewriter. As in ACL2, the logic says nothing about the
; answers. This prover does not compute them either, so a hypothesis that needs one does not hold.
(defstub %ask-rewriter (question) t)

(defun mfc-rw-fn (term obj equiv-info mfc state forcep)
  (declare (xargs :guard (state-p state)))
  (%ask-rewriter (list :rw term obj equiv-info mfc state forcep)))

(defun mfc-rw+-fn (term alist obj equiv-info mfc state forcep)
  (declare (xargs :guard (state-p state)))
  (%ask-rewriter (list :rw+ term alist obj equiv-info mfc state forcep)))

(defun mfc-ts-fn (term mfc state forcep)
  (declare (xargs :guard (state-p state)))
  (%ask-rewriter (list :ts term mfc state forcep)))

(defun mfc-ap-fn (term mfc state forcep)
  (declare (xargs :guard (state-p state)))
  (%ask-rewriter (list :ap term mfc state forcep)))

(defmacro mfc-rw (term obj equiv-info mfc st &key (forcep ':same)) (list 'mfc-rw-fn term obj equiv-info mfc st forcep))
(defmacro mfc-ts (term mfc st &key (forcep ':same)) (list 'mfc-ts-fn term mfc st forcep))
(defmacro mfc-ap (term mfc st &key (forcep ':same)) (list 'mfc-ap-fn term mfc st forcep))

(defmacro mfc-rw+ (term alist obj equiv-info mfc st &key (forcep ':same))
  (list 'mfc-rw+-fn term alist obj equiv-info mfc st forcep))

; The rewriter's context is a list of fields.
(defun mfc-ancestors (mfc) (and (true-listp mfc) (true-listp (nth 6 mfc)) (nth 6 mfc)))

(defun mfc-clause (mfc)
  (let ((constants (nth 9 mfc)))
    (and (true-listp mfc)
         (true-listp constants)
         (consp (nth 4 constants))
         (pseudo-term-listp (cdr (nth 4 constants)))
         (cdr (nth 4 constants)))))

; Where each field is, in the records of ACL2 that hints and metafunctions are given.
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
    (ancestor . (lit atm var-cnt fn-cnt p-fn-cnt tokens . bkptr))))

; The form that takes the named field from the form x, or nil if the layout has no such field.
(defun %field-of (x name layout)
  (declare (xargs :measure (acl2-count layout)))
  (if (consp layout)
      (or (%field-of (list 'car x) name (car layout)) (%field-of (list 'cdr x) name (cdr layout)))
    (and layout (equal (symbol-name layout) name) x)))

(defun %access (record x field) (%field-of x (symbol-name field) (cdr (assoc-equal record *%record-layouts*))))

(defmacro access (record x field)
  (declare (xargs :guard (and (keywordp field) (%access record 'x field))))
  (%access record x field))

; ACL2's sets of types, as bits.
(defconst *ts-empty* 0)
(defconst *ts-zero* 1)
(defconst *ts-integer* 23)
(defconst *ts-rational* 63)
(defconst *ts-acl2-number* 127)
(defconst *ts-nil* 128)
(defconst *ts-t* 256)
(defconst *ts-boolean* 384)
(defconst *ts-symbol* 896)
(defconst *ts-cons* 3072)
(defconst *ts-string* 4096)
(defconst *ts-character* 8192)

(defabbrev %type-set (x) (declare (xargs :guard (signed-byte-p 15 x))) x)
(defmacro ts= (a b) `(equal (%type-set ,a) (%type-set ,b)))
(defmacro ts-subsetp (a b) `(equal (logand (%type-set ,a) (%type-set ,b)) ,a))
(defmacro ts-intersectp (a b) `(not (equal (logand (%type-set ,a) (%type-set ,b)) 0)))

(defmacro observation-cw (ctx str &rest args) `(prog2$ ,ctx (cw ,str ,@args)))
