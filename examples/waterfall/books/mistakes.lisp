; What the prover says when something is wrong. Nothing here is meant to succeed.

(in-package "ACL2")

(defun rev (x) (if (endp x) nil (append (rev (cdr x)) (list (car x)))))

; False: x need not be a true list.
(defthm rev-rev (equal (rev (rev x)) x))

; True, but too weak for its own induction. It needs a lemma about (revappend x y).
(defthm revappend-is-rev (equal (revappend x nil) (rev x)))

; This never ends on a negative number.
(defun down (n) (if (equal n 0) nil (cons n (down (- n 1)))))

(defaxiom all-is-well (equal x y))
