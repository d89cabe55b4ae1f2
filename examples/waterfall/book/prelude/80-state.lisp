; ACL2's state and logical world, as data. In a make-event they are opaque, and world.go says what may be read.

(defun plist-worldp (alist)
  (if (consp alist)
      (and (consp (car alist)) (symbolp (caar alist)) (consp (cdar alist)) (symbolp (cadar alist))
           (plist-worldp (cdr alist)))
    (equal alist nil)))

(defun putprop (symb key value world-alist)
  (declare (xargs :guard (and (symbolp symb) (symbolp key) (plist-worldp world-alist))))
  (cons (list* symb key value) world-alist))

(defun fgetprop (symb key default world-alist)
  (declare (xargs :guard (and (symbolp symb) (symbolp key) (plist-worldp world-alist))))
  (%if-opaque world-alist
              (let ((found (%ask :property (cons symb key)))) (if (eq found :acl2-property-unbound) default found))
              (cond ((endp world-alist) default)
                    ((and (equal symb (caar world-alist)) (equal key (cadar world-alist)))
                     (if (eq (cddar world-alist) :acl2-property-unbound) default (cddar world-alist)))
                    (t (fgetprop symb key default (cdr world-alist))))))

(defun sgetprop (symb key default world-name world-alist)
  (declare (xargs :guard (and (symbolp symb) (symbolp key) (symbolp world-name) (plist-worldp world-alist))))
  (fgetprop symb key default world-alist))

(defmacro getprop (symb key default world-name world-alist)
  (if (equal world-name ''current-acl2-world)
      (list 'fgetprop symb key default world-alist)
    (list 'sgetprop symb key default world-name world-alist)))

(defmacro getpropc (symb key &optional default (world-alist '(w state))) (list 'fgetprop symb key default world-alist))

(defun function-symbolp (sym wrld)
  (declare (xargs :guard (and (symbolp sym) (plist-worldp wrld))))
  (not (eq (getpropc sym 'formals t wrld) t)))

(defun formals (fn w)
  (declare (xargs :guard (and (symbolp fn) (plist-worldp w))))
  (and (function-symbolp fn w) (getpropc fn 'formals t w)))

(defun table-alist (name wrld)
  (declare (xargs :guard (and (symbolp name) (plist-worldp wrld))))
  (getpropc name 'table-alist nil wrld))

(defund logicp (fn wrld)
  (declare (xargs :guard (and (symbolp fn) (plist-worldp wrld))))
  (or (eq fn 'cons) (not (eq (getpropc fn 'symbol-class nil wrld) :program))))

(defun macro-aliases (wrld)
  (declare (xargs :guard (plist-worldp wrld)))
  (%if-opaque wrld wrld (table-alist 'macro-aliases-table wrld)))

(defun deref-macro-name (macro-name macro-aliases)
  (declare (xargs :guard (if (symbolp macro-name) (alistp macro-aliases) (symbol-alistp macro-aliases))))
  (%if-opaque macro-aliases
              (%ask :alias macro-name)
              (if (assoc-equal macro-name macro-aliases) (cdr (assoc-equal macro-name macro-aliases)) macro-name)))

(defun stobjs-in (fn w)
  (declare (xargs :guard (and (symbolp fn) (plist-worldp w))))
  (if (eq fn 'cons) '(nil nil) (getpropc fn 'stobjs-in nil w)))

(defconst *stobjs-out-invalid* '(if return-last do$ read-user-stobj-alist))

(defun stobjs-out (fn w)
  (declare (xargs :guard (and (symbolp fn) (plist-worldp w) (not (member-equal fn *stobjs-out-invalid*)))))
  (cond ((eq fn 'cons) '(nil)) ((member-equal fn *stobjs-out-invalid*) nil) (t (getpropc fn 'stobjs-out '(nil) w))))

(defun symbol-class (sym wrld)
  (declare (xargs :guard (and (symbolp sym) (plist-worldp wrld))))
  (cond ((eq sym 'cons) :common-lisp-compliant)
        ((getpropc sym 'symbol-class nil wrld))
        ((getpropc sym 'theorem nil wrld) :ideal)
        (t :program)))

(defmacro programp (fn wrld) `(not (logicp ,fn ,wrld)))

(defun plist-worldp-with-formals (alist)
  (if (consp alist)
      (and (consp (car alist)) (symbolp (caar alist)) (consp (cdar alist)) (symbolp (cadar alist))
           (or (not (eq (cadar alist) 'formals)) (eq (cddar alist) :acl2-property-unbound) (true-listp (cddar alist)))
           (plist-worldp-with-formals (cdr alist)))
    (equal alist nil)))

(defund arity (fn w)
  (declare (xargs :guard (and (or (symbolp fn) (and (consp fn) (consp (cdr fn)) (true-listp (cadr fn))))
                              (plist-worldp-with-formals w))))
  (if (consp fn) (length (lambda-formals fn)) (and (function-symbolp fn w) (length (getpropc fn 'formals t w)))))

(mutual-recursion
 (defun termp (x w)
   (declare (xargs :guard (plist-worldp-with-formals w)))
   (cond ((atom x) (legal-variablep x))
         ((fquotep x) (and (consp (cdr x)) (null (cddr x))))
         ((symbolp (car x)) (and (term-listp (cdr x) w) (equal (length (cdr x)) (arity (car x) w))))
         (t (and (true-listp (car x))
                 (eq (caar x) 'lambda)
                 (equal (length (car x)) 3)
                 (arglistp (lambda-formals (car x)))
                 (termp (lambda-body (car x)) w)
                 (null (set-difference-equal (all-vars (lambda-body (car x))) (lambda-formals (car x))))
                 (term-listp (cdr x) w)
                 (equal (length (lambda-formals (car x))) (length (cdr x)))))))
 (defun term-listp (x w)
   (declare (xargs :guard (plist-worldp-with-formals w)))
   (if (consp x) (and (termp (car x) w) (term-listp (cdr x) w)) (equal x nil))))

(mutual-recursion
 (defun logic-fnsp (term wrld)
   (declare (xargs :guard (and (pseudo-termp term) (plist-worldp wrld))))
   (or (atom term)
       (fquotep term)
       (and (if (consp (car term)) (logic-fnsp (lambda-body (car term)) wrld) (logicp (car term) wrld))
            (logic-fns-listp (cdr term) wrld))))
 (defun logic-fns-listp (lst wrld)
   (declare (xargs :guard (and (pseudo-term-listp lst) (plist-worldp wrld))))
   (or (endp lst) (and (logic-fnsp (car lst) wrld) (logic-fns-listp (cdr lst) wrld)))))

(defun logic-termp (x wrld)
  (declare (xargs :guard (plist-worldp-with-formals wrld)))
  (and (termp x wrld) (logic-fnsp x wrld)))
(defun logic-term-listp (x w)
  (declare (xargs :guard (plist-worldp-with-formals w)))
  (and (term-listp x w) (logic-fns-listp x w)))

(defun term-list-listp (l w)
  (declare (xargs :guard (plist-worldp-with-formals w)))
  (if (consp l) (and (term-listp (car l) w) (term-list-listp (cdr l) w)) (equal l nil)))

(defun logic-fns-list-listp (x wrld)
  (declare (xargs :guard (and (pseudo-term-list-listp x) (plist-worldp wrld))))
  (or (endp x) (and (logic-fns-listp (car x) wrld) (logic-fns-list-listp (cdr x) wrld))))

(defun logic-term-list-listp (x w)
  (declare (xargs :guard (plist-worldp-with-formals w)))
  (and (term-list-listp x w) (logic-fns-list-listp x w)))

(defund arities-okp (user-table w)
  (declare (xargs :guard (and (symbol-alistp user-table) (plist-worldp-with-formals w))))
  (or (endp user-table)
      (and (equal (arity (caar user-table) w) (cdar user-table))
           (logicp (caar user-table) w)
           (arities-okp (cdr user-table) w))))

(defun ordered-symbol-alistp (x)
  (if (consp x)
      (and (consp (car x))
           (symbolp (caar x))
           (or (atom (cdr x)) (and (consp (cadr x)) (symbolp (caadr x)) (symbol< (caar x) (caadr x))))
           (ordered-symbol-alistp (cdr x)))
    (equal x nil)))

(defun add-pair (key value l)
  (declare (xargs :guard (and (symbolp key) (ordered-symbol-alistp l))))
  (cond ((endp l) (list (cons key value)))
        ((equal key (caar l)) (cons (cons key value) (cdr l)))
        ((symbol< key (caar l)) (cons (cons key value) l))
        (t (cons (car l) (add-pair key value (cdr l))))))

(defun all-boundp (alist1 alist2)
  (declare (xargs :guard (and (eqlable-alistp alist1) (eqlable-alistp alist2))))
  (or (endp alist1) (and (assoc-equal (caar alist1) alist2) (all-boundp (cdr alist1) alist2))))

(defthm ordered-symbol-alistp-forward-to-symbol-alistp
  (implies (ordered-symbol-alistp x) (symbol-alistp x)) :rule-classes :forward-chaining)
(defthm assoc-add-pair
  (equal (assoc-equal sym1 (add-pair sym2 val alist))
         (if (equal sym1 sym2) (cons sym1 val) (assoc-equal sym1 alist))))

; The state is a list of 15 fields. Only its table of global variables is described here. The other conditions are
; left as an unknown function, so whatever is proved about state-p1 holds for ACL2's.
(defstub %has-valid-fields (x) t)

(defun global-table (st) (declare (xargs :guard (true-listp st))) (nth 2 st))
(defun update-global-table (x st) (declare (xargs :guard (true-listp st))) (update-nth 2 x st))
(defun acl2-oracle (st) (declare (xargs :guard (true-listp st))) (nth 7 st))
(defund update-acl2-oracle (x st) (declare (xargs :guard (true-listp st))) (update-nth 7 x st))

(defun state-p1 (x)
  (and (true-listp x)
       (equal (length x) 15)
       (ordered-symbol-alistp (global-table x))
       (assoc-equal 'current-acl2-world (global-table x))
       (plist-worldp (cdr (assoc-equal 'current-acl2-world (global-table x))))
       (true-listp (acl2-oracle x))
       (%has-valid-fields x)
       t))

(defun state-p (state-state) (state-p1 state-state))

(defthm state-p-implies-and-forward-to-state-p1
  (implies (state-p state-state) (state-p1 state-state)) :rule-classes (:forward-chaining :rewrite))

(defthm state-p1-forward
  (implies (state-p1 x)
           (and (true-listp x)
                (equal (length x) 15)
                (ordered-symbol-alistp (nth 2 x))
                (assoc-equal 'current-acl2-world (nth 2 x))
                (plist-worldp (cdr (assoc-equal 'current-acl2-world (nth 2 x))))
                (true-listp (nth 7 x))))
  :rule-classes :forward-chaining)

(in-theory (disable state-p1))

(defun boundp-global1 (x state-state)
  (declare (xargs :guard (and (symbolp x) (state-p1 state-state))))
  (and (assoc-equal x (global-table state-state)) t))

(defun boundp-global (x state-state)
  (declare (xargs :guard (and (symbolp x) (state-p1 state-state))))
  (boundp-global1 x state-state))

(defun get-global (x state-state)
  (declare (xargs :guard (and (symbolp x) (state-p1 state-state) (boundp-global1 x state-state))))
  (%if-opaque state-state
              (case x
                (current-acl2-world state-state)
                (current-package (%ask :current-package nil))
                (otherwise (%fail "the global variable" x)))
              (cdr (assoc-equal x (global-table state-state)))))

(defun put-global (key value state-state)
  (declare (xargs :guard (and (symbolp key) (state-p1 state-state))))
  (update-global-table (add-pair key value (global-table state-state)) state-state))

(defun w (state) (declare (xargs :guard (state-p state))) (get-global 'current-acl2-world state))

(defun ens (state)
  (declare (xargs :guard (and (state-p state) (boundp-global 'global-enabled-structure state))))
  (get-global 'global-enabled-structure state))

(defund read-acl2-oracle (state-state)
  (declare (xargs :guard (state-p1 state-state)))
  (let ((oracle (acl2-oracle state-state)))
    (mv (null oracle) (car oracle) (update-acl2-oracle (cdr oracle) state-state))))

(defmacro f-boundp-global (x st) (list 'boundp-global x st))
(defmacro f-get-global (x st) (list 'get-global x st))
(defmacro f-put-global (key value st) (list 'put-global key value st))
(defmacro @ (x) `(get-global ',x state))

; An error triple is three values: whether there was an error, a result, and the state.
(defmacro value (x) `(mv nil ,x state))
(defun silent-error (state) (declare (xargs :guard (state-p state))) (mv t nil state))
(defmacro assign (x y) `(let ((state (put-global ',x ,y state))) (value (get-global ',x state))))

(defmacro pprogn (first &rest others)
  (if others `(let ((state ,first)) (pprogn ,@others)) first))

(defmacro er-progn (first &rest others)
  (if others
      `(mv-let (%error %result state) ,first (if %error (mv %error %result state) (er-progn ,@others)))
    first))

(defmacro er-let* (bindings body)
  (declare (xargs :guard (symbol-doublet-listp bindings)))
  (if bindings
      `(mv-let (%error ,(caar bindings) state)
         ,(cadar bindings)
         (if %error (mv %error ,(caar bindings) state) (er-let* ,(cdr bindings) ,body)))
    body))
