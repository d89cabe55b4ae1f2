; A first course: lists, sets, trees and numbers.

(in-package "ACL2")

(defun app (x y) (if (endp x) y (cons (car x) (app (cdr x) y))))
(defun rev (x) (if (endp x) nil (app (rev (cdr x)) (list (car x)))))

; This comes first, so the prover has to find the lemmas for itself.
(defthm rev-rev (implies (true-listp x) (equal (rev (rev x)) x)))

(defthm app-is-associative (equal (app (app x y) z) (app x (app y z))))
(defthm app-nil (implies (true-listp x) (equal (app x nil) x)))
(defthm rev-app (equal (rev (app x y)) (app (rev y) (rev x))))
(defthm len-app (equal (len (app x y)) (+ (len x) (len y))))
(defthm len-rev (equal (len (rev x)) (len x)))
(defthm revappend-is-rev (equal (revappend x y) (app (rev x) y)))

(defun mem (a x) (and (consp x) (or (equal a (car x)) (mem a (cdr x)))))
(defun subset (x y) (or (endp x) (and (mem (car x) y) (subset (cdr x) y))))

(defthm mem-app (equal (mem a (app x y)) (or (mem a x) (mem a y))))
(defthm mem-rev (equal (mem a (rev x)) (mem a x)))
(defthm subset-is-reflexive (subset x x))
(defthm subset-is-transitive (implies (and (subset x y) (subset y z)) (subset x z)))
(defthm subset-app (equal (subset (app x y) z) (and (subset x z) (subset y z))))

(defun leaves (tree) (if (atom tree) (list tree) (app (leaves (car tree)) (leaves (cdr tree)))))
(defun mirror (tree) (if (atom tree) tree (cons (mirror (cdr tree)) (mirror (car tree)))))
(defun nodes (tree) (if (atom tree) 0 (+ 1 (nodes (car tree)) (nodes (cdr tree)))))

(defthm mirror-mirror (equal (mirror (mirror tree)) tree))
(defthm leaves-mirror (equal (leaves (mirror tree)) (rev (leaves tree))))
(defthm one-more-leaf-than-nodes (equal (len (leaves tree)) (1+ (nodes tree))))

(defun sum-to (n) (if (zp n) 0 (+ n (sum-to (1- n)))))
(defun factorial (n) (if (zp n) 1 (* n (factorial (1- n)))))
(defun factorial-onto (n product) (if (zp n) product (factorial-onto (1- n) (* n product))))

(defthm gauss (implies (natp n) (equal (* 2 (sum-to n)) (* n (1+ n)))))

(defthm factorial-onto-is-factorial
  (implies (integerp product) (equal (factorial-onto n product) (* product (factorial n)))))
