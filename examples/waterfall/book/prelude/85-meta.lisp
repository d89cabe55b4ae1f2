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

(defun type-alist-entryp (x) (and (consp x) (pseudo-termp (car x)) (consp (cdr x)) (signed-byte-p 15 (cadr x))))
(defun type-alistp (x) (if (consp x) (and (type-alist-entryp (car x)) (type-alistp (cdr x))) (equal x nil)))
(defun mfc-type-alist (mfc) (and (true-listp mfc) (type-alistp (cadr mfc)) (cadr mfc)))

(defun mfc-clause (mfc)
  (let ((constants (nth 9 mfc)))
    (and (true-listp mfc)
         (true-listp constants)
         (consp (nth 4 constants))
         (pseudo-term-listp (cdr (nth 4 constants)))
         (cdr (nth 4 constants)))))

; ACL2's sets of types, as bits.
(defconst *ts-empty* 0)
(defconst *ts-zero* 1)
(defconst *ts-one* 2)
(defconst *ts-bit* 3)
(defconst *ts-positive-integer* 6)
(defconst *ts-non-negative-integer* 7)
(defconst *ts-positive-rational* 14)
(defconst *ts-non-negative-rational* 15)
(defconst *ts-negative-integer* 16)
(defconst *ts-non-positive-integer* 17)
(defconst *ts-integer* 23)
(defconst *ts-ratio* 40)
(defconst *ts-negative-rational* 48)
(defconst *ts-non-positive-rational* 49)
(defconst *ts-rational* 63)
(defconst *ts-acl2-number* 127)
(defconst *ts-rational-acl2-number* 127)
(defconst *ts-nil* 128)
(defconst *ts-t* 256)
(defconst *ts-boolean* 384)
(defconst *ts-symbol* 896)
(defconst *ts-cons* 3072)
(defconst *ts-string* 4096)
(defconst *ts-character* 8192)
(defconst *ts-true-list* 1152)
(defconst *ts-non-nil* -129)
(defconst *ts-unknown* -1)
(defconst *min-type-set* -16384)
(defconst *max-type-set* 16383)

(defabbrev %type-set (x) (declare (xargs :guard (signed-byte-p 15 x))) x)
(defmacro ts= (a b) `(equal (%type-set ,a) (%type-set ,b)))
(defmacro ts-subsetp (a b) `(equal (logand (%type-set ,a) (%type-set ,b)) ,a))
(defmacro ts-intersectp (a b) `(not (equal (logand (%type-set ,a) (%type-set ,b)) 0)))
(defmacro ts-disjointp (a b) `(not (ts-intersectp ,a ,b)))
(defmacro ts-complement (a) `(lognot (%type-set ,a)))
(defmacro ts-union (a b) `(logior (%type-set ,a) (%type-set ,b)))
(defmacro ts-intersection (a b) `(logand (%type-set ,a) (%type-set ,b)))

(defmacro observation-cw (ctx str &rest args) `(prog2$ ,ctx (cw ,str ,@args)))

(defmacro mfc-relieve-hyp (hyp alist rune target bkptr mfc st &key (forcep ':same))
  (list 'mfc-relieve-hyp-fn hyp alist rune target bkptr mfc st forcep))
