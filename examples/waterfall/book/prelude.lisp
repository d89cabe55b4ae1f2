; What every book starts with. It is admitted and proved like any other book.
; Only here is defabbrev allowed: it defines a function that is always written out.

(defabbrev atom (x) (not (consp x)))
(defabbrev endp (x) (not (consp x)))
(defabbrev null (x) (not x))
(defabbrev eq (x y) (equal x y))
(defabbrev eql (x y) (equal x y))
(defabbrev = (x y) (equal x y))
(defabbrev /= (x y) (not (equal x y)))
(defabbrev implies (p q) (if p (if q t nil) t))
(defabbrev booleanp (x) (if (equal x t) t (equal x nil)))
(defabbrev listp (x) (if (consp x) t (equal x nil)))
(defun iff (p q) (if p (if q t nil) (if q nil t)))

(defabbrev first (x) (car x))
(defabbrev second (x) (cadr x))
(defabbrev third (x) (caddr x))
(defabbrev fourth (x) (cadddr x))
(defabbrev fifth (x) (car (cddddr x)))
(defabbrev rest (x) (cdr x))
(defabbrev acons (key value alist) (cons (cons key value) alist))

(defabbrev > (x y) (< y x))
(defabbrev <= (x y) (not (< y x)))
(defabbrev >= (x y) (not (< x y)))
(defabbrev 1+ (x) (+ 1 x))
(defabbrev 1- (x) (+ -1 x))
(defabbrev zerop (x) (equal x 0))
(defabbrev plusp (x) (< 0 x))
(defabbrev minusp (x) (< x 0))
(defabbrev natp (x) (and (integerp x) (<= 0 x)))
(defabbrev posp (x) (and (integerp x) (< 0 x)))
(defun zp (x) (if (integerp x) (<= x 0) t))
(defun zip (x) (if (integerp x) (equal x 0) t))
(defun fix (x) (if (acl2-numberp x) x 0))
(defun ifix (x) (if (integerp x) x 0))
(defun nfix (x) (if (natp x) x 0))
(defun abs (x) (if (< x 0) (- x) x))
(defun min (x y) (if (< x y) x y))
(defun max (x y) (if (> x y) x y))
(defun mod (x y) (- x (* y (floor x y))))
(defun evenp (x) (equal (mod x 2) 0))
(defun oddp (x) (not (evenp x)))

(defun len (x) (if (consp x) (+ 1 (len (cdr x))) 0))
(defun length (x) (if (stringp x) (len (coerce x 'list)) (len x)))
(defun integer-abs (x) (if (integerp x) (if (< x 0) (- x) x) 0))
(defun %rational-count (x) (if (integerp x) (integer-abs x) (+ (integer-abs (numerator x)) (denominator x))))

(defun acl2-count (x)
  (cond ((consp x) (+ 1 (acl2-count (car x)) (acl2-count (cdr x))))
        ((rationalp x) (%rational-count x))
        ((complex-rationalp x) (+ 1 (%rational-count (realpart x)) (%rational-count (imagpart x))))
        ((stringp x) (length x))
        (t 0)))

(defthm parts-are-smaller
  (implies (consp x)
           (and (< (acl2-count (car x)) (acl2-count x))
                (< (acl2-count (cdr x)) (acl2-count x)))))

(defthm parts-are-no-larger
  (and (<= (acl2-count (car x)) (acl2-count x))
       (<= (acl2-count (cdr x)) (acl2-count x))))

(defthm cons-of-parts
  (implies (consp x) (equal (cons (car x) (cdr x)) x)))

(defun true-listp (x) (if (consp x) (true-listp (cdr x)) (equal x nil)))
(defun binary-append (x y) (if (endp x) y (cons (car x) (binary-append (cdr x) y))))
(defun revappend (x y) (if (endp x) y (revappend (cdr x) (cons (car x) y))))
(defun reverse (x) (if (stringp x) (coerce (revappend (coerce x 'list) nil) 'string) (revappend x nil)))
(defun last (x) (if (atom (cdr x)) x (last (cdr x))))
(defun nth (n x) (cond ((endp x) nil) ((zp n) (car x)) (t (nth (- n 1) (cdr x)))))
(defun nthcdr (n x) (if (zp n) x (nthcdr (- n 1) (cdr x))))
(defun take (n x) (if (zp n) nil (cons (car x) (take (- n 1) (cdr x)))))

(defun update-nth (n value x)
  (if (zp n)
      (cons value (cdr x))
    (cons (car x) (update-nth (- n 1) value (cdr x)))))

(defun member-equal (a x)
  (cond ((endp x) nil)
        ((equal a (car x)) x)
        (t (member-equal a (cdr x)))))

(defun subsetp-equal (x y)
  (cond ((endp x) t)
        ((member-equal (car x) y) (subsetp-equal (cdr x) y))
        (t nil)))

(defun remove-equal (a x)
  (cond ((endp x) nil)
        ((equal a (car x)) (remove-equal a (cdr x)))
        (t (cons (car x) (remove-equal a (cdr x))))))

(defun assoc-equal (key alist)
  (cond ((endp alist) nil)
        ((equal key (caar alist)) (car alist))
        (t (assoc-equal key (cdr alist)))))


(defun integer-listp (x) (if (consp x) (and (integerp (car x)) (integer-listp (cdr x))) (equal x nil)))
(defun nat-listp (x) (if (consp x) (and (natp (car x)) (nat-listp (cdr x))) (equal x nil)))

(defthm append-to-nil
  (implies (true-listp x) (equal (append x nil) x)))

; The ordinals below epsilon-0, for measures. ((e . c) . rest) is omega^e * c + rest.
(defun o< (x y)
  (cond ((atom x) (or (consp y) (< x y)))
        ((atom y) nil)
        ((not (equal (caar x) (caar y))) (o< (caar x) (caar y)))
        ((not (equal (cdar x) (cdar y))) (< (cdar x) (cdar y)))
        (t (o< (cdr x) (cdr y)))))

(defun o-p (x)
  (if (atom x)
      (natp x)
    (and (consp (car x))
         (o-p (caar x))
         (not (equal (caar x) 0))
         (posp (cdar x))
         (o-p (cdr x))
         (o< (if (atom (cdr x)) 0 (caadr x)) (caar x)))))

(defabbrev make-ord (exponent coefficient rest) (cons (cons exponent coefficient) rest))

(defun mv-nth (n l) (cond ((atom l) nil) ((zp n) (car l)) (t (mv-nth (- n 1) (cdr l)))))
(defun synp (vars form term) t)
(defun eqlablep (x) (or (acl2-numberp x) (symbolp x) (characterp x)))
(defun eqlable-listp (x) (if (consp x) (and (eqlablep (car x)) (eqlable-listp (cdr x))) (equal x nil)))
(defun symbol-listp (x) (if (consp x) (and (symbolp (car x)) (symbol-listp (cdr x))) (equal x nil)))
(defun eqlable-alistp (x)
  (if (consp x) (and (consp (car x)) (eqlablep (caar x)) (eqlable-alistp (cdr x))) (equal x nil)))
