; Arithmetic beyond the primitives.

(defmacro / (x &optional (y 'nil has-y)) (if has-y `(binary-* ,x (unary-/ ,y)) `(unary-/ ,x)))
(defmacro the-fixnum (n) `(the (signed-byte 30) ,n))

(defun abs (x) (declare (xargs :guard (rationalp x))) (if (< x 0) (- x) x))
(defun signum (x) (declare (xargs :guard (rationalp x))) (cond ((equal x 0) 0) ((< x 0) -1) (t 1)))
(defun min (x y) (declare (xargs :guard (and (rationalp x) (rationalp y)))) (if (< x y) x y))
(defun max (x y) (declare (xargs :guard (and (rationalp x) (rationalp y)))) (if (> x y) x y))
(defun conjugate (x) (declare (xargs :guard (acl2-numberp x))) (complex (realpart x) (- (imagpart x))))
(defun evenp (x) (declare (xargs :guard (integerp x))) (integerp (* 1/2 x)))
(defun oddp (x) (declare (xargs :guard (integerp x))) (not (evenp x)))
(defun zpf (x) (declare (xargs :guard (and (natp x) (< x 536870912)))) (if (integerp x) (<= x 0) t))

(defthm len-update-nth (equal (len (update-nth n val x)) (max (1+ (nfix n)) (len x))))

(defun nonnegative-integer-quotient (i j)
  (declare (xargs :guard (and (natp i) (posp j))))
  (if (or (equal (nfix j) 0) (< (ifix i) j)) 0 (+ 1 (nonnegative-integer-quotient (- i j) j))))

; floor is a primitive here, so the other quotients are defined by it.
(defabbrev %can-divide (i j) (and (rationalp i) (rationalp j) (not (equal j 0))))
(defun ceiling (i j) (declare (xargs :guard (%can-divide i j))) (- (floor (- i) j)))
(defun truncate (i j) (declare (xargs :guard (%can-divide i j))) (if (< (/ i j) 0) (ceiling i j) (floor i j)))
(defun mod (x y) (declare (xargs :guard (%can-divide x y))) (- x (* (floor x y) y)))
(defun rem (x y) (declare (xargs :guard (%can-divide x y))) (- x (* (truncate x y) y)))

(defun round (i j)
  (declare (xargs :guard (%can-divide i j)))
  (let* ((q (/ i j))
         (inner (truncate q 1))
         (outer (if (< q 0) (- inner 1) (+ inner 1)))
         (distance (if (< q 0) (- inner q) (- q inner))))
    (cond ((< distance 1/2) inner) ((< 1/2 distance) outer) ((evenp inner) inner) (t outer))))

(defun expt (r i)
  (declare (xargs :guard (and (acl2-numberp r) (integerp i) (not (and (equal r 0) (< i 0)))) :measure (abs (ifix i))))
  (cond ((zip i) 1)
        ((equal (fix r) 0) 0)
        ((< 0 i) (* r (expt r (- i 1))))
        (t (* (/ r) (expt r (+ i 1))))))

(defthm expt-type-prescription-non-zero-base
  (implies (and (acl2-numberp r) (not (equal r 0))) (not (equal (expt r i) 0))) :rule-classes :type-prescription)
(defthm rationalp-expt-type-prescription
  (implies (rationalp r) (rationalp (expt r i))) :rule-classes :type-prescription)
(defthm %expt-is-positive (implies (and (rationalp r) (< 0 r)) (< 0 (expt r i))) :rule-classes :type-prescription)
(defthm %expt-is-an-integer
  (implies (and (integerp r) (<= 0 i)) (integerp (expt r i))) :rule-classes :type-prescription)

(defun integer-range-p (lower upper x)
  (declare (xargs :guard (and (integerp lower) (integerp upper))))
  (and (integerp x) (<= lower x) (< x upper)))

(defun unsigned-byte-p (bits x) (and (integerp bits) (<= 0 bits) (integer-range-p 0 (expt 2 bits) x)))

(defun signed-byte-p (bits x)
  (and (integerp bits) (< 0 bits) (integer-range-p (- (expt 2 (- bits 1))) (expt 2 (- bits 1)) x)))

(defthm integer-range-p-forward
  (implies (and (integer-range-p lower (1+ upper-1) x) (integerp upper-1))
           (and (integerp x) (<= lower x) (<= x upper-1)))
  :rule-classes :forward-chaining)
(defthm signed-byte-p-forward-to-integerp (implies (signed-byte-p n x) (integerp x)) :rule-classes :forward-chaining)
(defthm unsigned-byte-p-forward-to-nonnegative-integerp
  (implies (unsigned-byte-p n x) (and (integerp x) (<= 0 x))) :rule-classes :forward-chaining)

; Integers as bits, in two's complement.
(defun ash (i c) (declare (xargs :guard (and (integerp i) (integerp c)))) (floor (* (ifix i) (expt 2 c)) 1))
(defun lognot (i) (declare (xargs :guard (integerp i))) (- -1 (ifix i)))
(defun logbitp (i j) (declare (xargs :guard (and (natp i) (integerp j)))) (oddp (floor (ifix j) (expt 2 (nfix i)))))

(defun integer-length (i)
  (declare (xargs :guard (integerp i)))
  (if (or (zip i) (equal i -1)) 0 (+ 1 (integer-length (floor i 2)))))

(defun binary-logand (i j)
  (declare (xargs :guard (and (integerp i) (integerp j)) :measure (acl2-count i)))
  (cond ((or (zip i) (zip j)) 0)
        ((equal i -1) j)
        ((equal j -1) i)
        (t (+ (* 2 (binary-logand (floor i 2) (floor j 2))) (if (or (evenp i) (evenp j)) 0 1)))))

(defun binary-logior (i j)
  (declare (xargs :guard (and (integerp i) (integerp j))))
  (lognot (binary-logand (lognot i) (lognot j))))
(defun lognand (i j) (declare (xargs :guard (and (integerp i) (integerp j)))) (lognot (binary-logand i j)))
(defun lognor (i j) (declare (xargs :guard (and (integerp i) (integerp j)))) (lognot (binary-logior i j)))
(defun logandc1 (i j) (declare (xargs :guard (and (integerp i) (integerp j)))) (binary-logand (lognot i) j))
(defun logandc2 (i j) (declare (xargs :guard (and (integerp i) (integerp j)))) (binary-logand i (lognot j)))
(defun logorc1 (i j) (declare (xargs :guard (and (integerp i) (integerp j)))) (binary-logior (lognot i) j))
(defun logorc2 (i j) (declare (xargs :guard (and (integerp i) (integerp j)))) (binary-logior i (lognot j)))
(defun binary-logeqv (i j)
  (declare (xargs :guard (and (integerp i) (integerp j))))
  (binary-logand (logorc1 i j) (logorc1 j i)))
(defun binary-logxor (i j) (declare (xargs :guard (and (integerp i) (integerp j)))) (lognot (binary-logeqv i j)))
(defun logtest (x y) (declare (xargs :guard (and (integerp x) (integerp y)))) (not (equal (binary-logand x y) 0)))

(defun logcount (x)
  (declare (xargs :guard (integerp x)))
  (cond ((zip x) 0)
        ((< x 0) (logcount (lognot x)))
        ((evenp x) (logcount (floor x 2)))
        (t (+ 1 (logcount (floor x 2))))))

(defun xxxjoin (fn args)
  (declare (xargs :guard (and (true-listp args) (cdr args))))
  (if (cddr args) (list fn (car args) (xxxjoin fn (cdr args))) (cons fn args)))

(defun %bitwise (fn unit args)
  (cond ((atom args) unit) ((atom (cdr args)) (list 'the 'integer (car args))) (t (xxxjoin fn args))))

(defmacro logand (&rest args) (%bitwise 'binary-logand -1 args))
(defmacro logior (&rest args) (%bitwise 'binary-logior 0 args))
(defmacro logxor (&rest args) (%bitwise 'binary-logxor 0 args))
(defmacro logeqv (&rest args) (%bitwise 'binary-logeqv -1 args))
(add-macro-alias logand binary-logand)
(add-macro-alias logior binary-logior)
(add-macro-alias logxor binary-logxor)
(add-macro-alias logeqv binary-logeqv)
(add-macro-alias fix-true-list true-list-fix)

(defun mod-expt (base exp mod)
  (declare (xargs :guard (and (rationalp base) (integerp exp) (or (/= base 0) (<= 0 exp)) (rationalp mod) (/= mod 0))))
  (mod (expt base exp) mod))

(defmacro 1+f (x) `(the-fixnum (+ 1 (the-fixnum ,x))))
(defmacro 1-f (x) `(the-fixnum (+ -1 (the-fixnum ,x))))
