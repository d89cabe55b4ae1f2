; Lists as sets and as association lists. The translator derives member, member-eq and the like from these.

(defun member-equal (x lst)
  (declare (xargs :guard (true-listp lst)))
  (cond ((endp lst) nil) ((equal x (car lst)) lst) (t (member-equal x (cdr lst)))))

; What ACL2 runs for member, and how it checks the guard of that.
(defun member-eql-exec$guard-check (x lst)
  (declare (xargs :guard (if (eqlablep x) (true-listp lst) (eqlable-listp lst))))
  t)

(defun member-eql-exec (x lst)
  (declare (xargs :guard (if (eqlablep x) (true-listp lst) (eqlable-listp lst))))
  (cond ((endp lst) nil) ((equal x (car lst)) lst) (t (member-eql-exec x (cdr lst)))))

(defun subsetp-equal (x y)
  (declare (xargs :guard (and (true-listp x) (true-listp y))))
  (cond ((endp x) t) ((member-equal (car x) y) (subsetp-equal (cdr x) y)) (t nil)))

(defun intersectp-equal (x y)
  (declare (xargs :guard (and (true-listp x) (true-listp y))))
  (cond ((endp x) nil) ((member-equal (car x) y) t) (t (intersectp-equal (cdr x) y))))

(defun no-duplicatesp-equal (l)
  (declare (xargs :guard (true-listp l)))
  (cond ((endp l) t) ((member-equal (car l) (cdr l)) nil) (t (no-duplicatesp-equal (cdr l)))))

(defun add-to-set-equal (x l) (declare (xargs :guard (true-listp l))) (if (member-equal x l) l (cons x l)))

(defun remove-equal (x l)
  (declare (xargs :guard (true-listp l)))
  (cond ((endp l) nil)
        ((equal x (car l)) (remove-equal x (cdr l)))
        (t (cons (car l) (remove-equal x (cdr l))))))

(defun remove1-equal (x l)
  (declare (xargs :guard (true-listp l)))
  (cond ((endp l) nil) ((equal x (car l)) (cdr l)) (t (cons (car l) (remove1-equal x (cdr l))))))

(defun remove-duplicates-equal (l)
  (declare (xargs :guard (true-listp l)))
  (cond ((endp l) nil)
        ((member-equal (car l) (cdr l)) (remove-duplicates-equal (cdr l)))
        (t (cons (car l) (remove-duplicates-equal (cdr l))))))

(defabbrev %remove-duplicates (x)
  (declare (xargs :guard (or (stringp x) (true-listp x))))
  (if (stringp x) (coerce (remove-duplicates-equal (coerce x 'list)) 'string) (remove-duplicates-equal x)))

(defun union-equal (l1 l2)
  (declare (xargs :guard (and (true-listp l1) (true-listp l2))))
  (cond ((endp l1) l2)
        ((member-equal (car l1) l2) (union-equal (cdr l1) l2))
        (t (cons (car l1) (union-equal (cdr l1) l2)))))

(defun intersection-equal (l1 l2)
  (declare (xargs :guard (and (true-listp l1) (true-listp l2))))
  (cond ((endp l1) nil)
        ((member-equal (car l1) l2) (cons (car l1) (intersection-equal (cdr l1) l2)))
        (t (intersection-equal (cdr l1) l2))))

(defun set-difference-equal (l1 l2)
  (declare (xargs :guard (and (true-listp l1) (true-listp l2))))
  (cond ((endp l1) nil)
        ((member-equal (car l1) l2) (set-difference-equal (cdr l1) l2))
        (t (cons (car l1) (set-difference-equal (cdr l1) l2)))))

(defun duplicates (lst)
  (declare (xargs :guard (symbol-listp lst)))
  (cond ((endp lst) nil)
        ((member-equal (car lst) (cdr lst)) (add-to-set-equal (car lst) (duplicates (cdr lst))))
        (t (duplicates (cdr lst)))))

(defun subsequencep (lst1 lst2)
  (declare (xargs :guard (and (eqlable-listp lst1) (true-listp lst2)) :measure (acl2-count lst1)))
  (or (endp lst1)
      (let ((found (member-equal (car lst1) lst2)))
        (and (consp found) (subsequencep (cdr lst1) (cdr found))))))

(defun acons (key datum alist) (declare (xargs :guard (alistp alist))) (cons (cons key datum) alist))
(defun strip-cars (x) (declare (xargs :guard (alistp x))) (if (endp x) nil (cons (caar x) (strip-cars (cdr x)))))
(defun strip-cdrs (x) (declare (xargs :guard (alistp x))) (if (endp x) nil (cons (cdar x) (strip-cdrs (cdr x)))))

(defun pairlis$ (x y)
  (declare (xargs :guard (and (true-listp x) (true-listp y))))
  (if (endp x) nil (cons (cons (car x) (car y)) (pairlis$ (cdr x) (cdr y)))))

(defun pairlis-x1 (x1 lst)
  (declare (xargs :guard (true-listp lst)))
  (if (endp lst) nil (cons (cons x1 (car lst)) (pairlis-x1 x1 (cdr lst)))))

(defun pairlis-x2 (lst x2)
  (declare (xargs :guard (true-listp lst)))
  (if (endp lst) nil (cons (cons (car lst) x2) (pairlis-x2 (cdr lst) x2))))

(defun assoc-equal (x alist)
  (declare (xargs :guard (alistp alist)))
  (cond ((endp alist) nil) ((equal x (caar alist)) (car alist)) (t (assoc-equal x (cdr alist)))))

(defun rassoc-equal (x alist)
  (declare (xargs :guard (alistp alist)))
  (cond ((endp alist) nil) ((equal x (cdar alist)) (car alist)) (t (rassoc-equal x (cdr alist)))))

(defun put-assoc-equal (name val alist)
  (declare (xargs :guard (alistp alist)))
  (cond ((endp alist) (list (cons name val)))
        ((equal name (caar alist)) (cons (cons name val) (cdr alist)))
        (t (cons (car alist) (put-assoc-equal name val (cdr alist))))))

(defun remove-assoc-equal (x alist)
  (declare (xargs :guard (alistp alist)))
  (cond ((endp alist) nil)
        ((equal x (caar alist)) (remove-assoc-equal x (cdr alist)))
        (t (cons (car alist) (remove-assoc-equal x (cdr alist))))))

(defun remove1-assoc-equal (key alist)
  (declare (xargs :guard (alistp alist)))
  (cond ((endp alist) nil)
        ((equal key (caar alist)) (cdr alist))
        (t (cons (car alist) (remove1-assoc-equal key (cdr alist))))))

(defmacro delete-assoc-equal (key alist) (list 'remove1-assoc-equal key alist))

(defun sublis (alist tree)
  (declare (xargs :guard (eqlable-alistp alist)))
  (cond ((consp tree) (cons (sublis alist (car tree)) (sublis alist (cdr tree))))
        ((assoc-equal tree alist) (cdr (assoc-equal tree alist)))
        (t tree)))

(defun assoc-keyword (key l)
  (declare (xargs :guard (keyword-value-listp l)))
  (cond ((endp l) nil) ((equal key (car l)) l) (t (assoc-keyword key (cddr l)))))

(defun remove-keyword (word l)
  (declare (xargs :guard (and (keywordp word) (keyword-value-listp l))))
  (cond ((endp l) nil)
        ((equal word (car l)) (remove-keyword word (cddr l)))
        (t (list* (car l) (cadr l) (remove-keyword word (cddr l))))))

(defun strip-keyword-list (fields lst)
  (declare (xargs :guard (and (symbol-listp fields) (keyword-value-listp lst))))
  (cond ((endp lst) nil)
        ((member-equal (car lst) fields) (strip-keyword-list fields (cddr lst)))
        (t (list* (car lst) (cadr lst) (strip-keyword-list fields (cddr lst))))))

(defun splice-keyword-alist (key new-segment keyword-alist)
  (declare (xargs :guard (and (keywordp key) (true-listp new-segment) (keyword-value-listp keyword-alist))))
  (cond ((endp keyword-alist) nil)
        ((equal key (car keyword-alist)) (append new-segment (cddr keyword-alist)))
        (t (list* (car keyword-alist) (cadr keyword-alist)
                  (splice-keyword-alist key new-segment (cddr keyword-alist))))))

(defthm pairlis$-true-list-fix (equal (pairlis$ x (true-list-fix y)) (pairlis$ x y)))
(defthm symbol-listp-cdr-assoc-equal (implies (symbol-list-listp x) (symbol-listp (cdr (assoc-equal key x)))))
(defthm keyword-value-listp-assoc-keyword
  (implies (keyword-value-listp l) (keyword-value-listp (assoc-keyword key l)))
  :rule-classes ((:forward-chaining :trigger-terms ((assoc-keyword key l)))))
(defthmd consp-assoc-equal
  (implies (alistp l) (or (consp (assoc-equal name l)) (equal (assoc-equal name l) nil)))
  :rule-classes (:type-prescription (:forward-chaining :trigger-terms ((assoc-equal name l)))))
(defthmd true-list-listp-forward-to-true-listp-assoc-equal
  (implies (true-list-listp l) (true-listp (assoc-equal key l)))
  :rule-classes (:type-prescription (:forward-chaining :trigger-terms ((assoc-equal key l)))))

; Hash consing and fast association lists affect only how quickly ACL2 runs a function.
(defun hons (x y) (cons x y))
(defun hons-copy (x) x)
(defun hons-equal (x y) (equal x y))
(defun hons-acons (key val alist) (cons (cons key val) alist))
(defun hons-acons! (key val alist) (cons (cons key val) alist))
(defun make-fast-alist (alist) alist)
(defun fast-alist-free (alist) alist)

(defun hons-assoc-equal (key alist)
  (cond ((atom alist) nil)
        ((and (consp (car alist)) (equal key (caar alist))) (car alist))
        (t (hons-assoc-equal key (cdr alist)))))

(defun hons-get (key alist) (hons-assoc-equal key alist))

(defun fast-alist-fork (alist ans)
  (declare (xargs :measure (acl2-count alist)))
  (cond ((atom alist) ans)
        ((or (atom (car alist)) (hons-assoc-equal (caar alist) ans)) (fast-alist-fork (cdr alist) ans))
        (t (fast-alist-fork (cdr alist) (cons (car alist) ans)))))

(defmacro hons-shrink-alist (alist ans) (list 'fast-alist-fork alist ans))
(defmacro with-fast-alist (name form) (declare (xargs :guard (symbolp name))) `(prog2$ ,name ,form))
(defun fast-alist-len (alist) (len (fast-alist-fork alist nil)))
(defun fast-alist-clean (alist) (fast-alist-fork alist (if (consp alist) (cdr (last alist)) alist)))

(defun hons-remove-assoc (k x)
  (cond ((atom x) nil)
        ((and (consp (car x)) (not (equal k (caar x)))) (cons (car x) (hons-remove-assoc k (cdr x))))
        (t (hons-remove-assoc k (cdr x)))))

(defthm %hons-remove-assoc-is-no-longer (<= (len (hons-remove-assoc k x)) (len x)) :rule-classes :linear)

(defun count-keys (al)
  (declare (xargs :measure (len al)))
  (cond ((atom al) 0)
        ((consp (car al)) (+ 1 (count-keys (hons-remove-assoc (caar al) (cdr al)))))
        (t (count-keys (cdr al)))))

(defmacro fast-alist-free-on-exit (alist form) `(prog2$ ,alist ,form))
(defmacro with-stolen-alist (alist form) `(prog2$ ,alist ,form))

(defun alist-to-doublets (alist)
  (declare (xargs :guard (alistp alist)))
  (if (endp alist) nil (cons (list (caar alist) (cdar alist)) (alist-to-doublets (cdr alist)))))

(defun >=-len (x n) (declare (xargs :guard (natp n))) (or (equal n 0) (and (consp x) (>=-len (cdr x) (- n 1)))))
(defun all->=-len (lst n)
  (declare (xargs :guard (natp n)))
  (if (consp lst) (and (>=-len (car lst) n) (all->=-len (cdr lst) n)) (equal lst nil)))

(defun strip-cadrs (x)
  (declare (xargs :guard (all->=-len x 2)))
  (if (endp x) nil (cons (cadar x) (strip-cadrs (cdr x)))))
