; Functions that books call only in macros and in program mode. Those that ACL2 has in the logic too cannot be used there.

(program)

(defun union-eq-exec (l1 l2) (union-equal l1 l2))
(defun set-difference-eq-exec (l1 l2) (set-difference-equal l1 l2))
(defun intersection-eq-exec (l1 l2) (intersection-equal l1 l2))
(defun defconst-name (name) (packn-pos (list "*" name "*") name))
(defun pairlis2 (x y) (if (endp y) nil (acons (car x) (car y) (pairlis2 (cdr x) (cdr y)))))

(defun %options-alist (options keys alist)
  (cond ((endp options) alist)
        ((and (keywordp (car options)) (consp (cdr options)) (member-equal (car options) keys)
              (not (assoc-equal (car options) alist)))
         (%options-alist (cddr options) keys (acons (car options) (cadr options) alist)))
        (t t)))

(defun %before-keyword (x) (if (or (endp x) (keywordp (car x))) nil (cons (car x) (%before-keyword (cdr x)))))

(defun partition-rest-and-keyword-args (x keys)
  (let ((alist (%options-alist (nthcdr (len (%before-keyword x)) x) keys nil)))
    (if (eq alist t) (mv t nil nil) (mv nil (%before-keyword x) alist))))

(defun macro-vars (args)
  (cond ((endp args) nil)
        ((lambda-keywordp (car args)) (macro-vars (cdr args)))
        ((atom (car args)) (cons (car args) (macro-vars (cdr args))))
        (t (append (list (if (consp (caar args)) (cadr (caar args)) (caar args)))
                   (cddr (car args))
                   (macro-vars (cdr args))))))

(defun global-val (var wrld) (%if-opaque wrld (%fail "the global value" var) (er hard? 'global-val "This is no world.")))

(logic)
