; ACL2's state and logical world, as data. Nothing here reads or changes the state of this prover.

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
  (cond ((endp world-alist) default)
        ((and (equal symb (caar world-alist)) (equal key (cadar world-alist)))
         (if (eq (cddar world-alist) :acl2-property-unbound) default (cddar world-alist)))
        (t (fgetprop symb key default (cdr world-alist)))))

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
  (cdr (assoc-equal x (global-table state-state))))

(defun put-global (key value state-state)
  (declare (xargs :guard (and (symbolp key) (state-p1 state-state))))
  (update-global-table (add-pair key value (global-table state-state)) state-state))

(defun w (state) (declare (xargs :guard (state-p state))) (get-global 'current-acl2-world state))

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
