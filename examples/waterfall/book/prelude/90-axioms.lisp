; ACL2's axioms about the primitives, and its first theorems about them. Books name them in hints and theories.
; The prover reasons about conses, types and polynomials by itself, so an axiom of the class :built-in makes no rule.

(defaxiom car-cdr-elim (implies (consp x) (equal (cons (car x) (cdr x)) x)) :rule-classes :built-in)
(defaxiom car-cons (equal (car (cons x y)) x) :rule-classes :built-in)
(defaxiom cdr-cons (equal (cdr (cons x y)) y) :rule-classes :built-in)
(defaxiom cons-equal
  (equal (equal (cons x1 y1) (cons x2 y2)) (and (equal x1 x2) (equal y1 y2))) :rule-classes :built-in)
(defaxiom cons-car-cdr (equal (cons (car x) (cdr x)) (if (consp x) x (cons nil nil))))
(defaxiom default-car (implies (not (consp x)) (equal (car x) nil)) :rule-classes :built-in)
(defaxiom default-cdr (implies (not (consp x)) (equal (cdr x) nil)) :rule-classes :built-in)
(defaxiom completion-of-car (equal (car x) (if (consp x) (car x) nil)) :rule-classes nil)
(defaxiom completion-of-cdr (equal (cdr x) (if (consp x) (cdr x) nil)) :rule-classes nil)

(defaxiom iff-is-an-equivalence
  (and (booleanp (iff x y)) (iff x x) (implies (iff x y) (iff y x)) (implies (and (iff x y) (iff y z)) (iff x z)))
  :rule-classes :built-in)

; The numbers are an ordered field.
(defaxiom closure
  (and (acl2-numberp (+ x y)) (acl2-numberp (* x y)) (acl2-numberp (- x)) (acl2-numberp (/ x))) :rule-classes nil)
(defaxiom associativity-of-+ (equal (+ (+ x y) z) (+ x (+ y z))) :rule-classes :built-in)
(defaxiom commutativity-of-+ (equal (+ x y) (+ y x)) :rule-classes :built-in)
(defaxiom commutativity-2-of-+ (equal (+ x (+ y z)) (+ y (+ x z))) :rule-classes :built-in)
(defaxiom fold-consts-in-+
  (implies (and (syntaxp (quotep x)) (syntaxp (quotep y))) (equal (+ x (+ y z)) (+ (+ x y) z))) :rule-classes :built-in)
(defaxiom unicity-of-0 (equal (+ 0 x) (fix x)) :rule-classes :built-in)
(defaxiom inverse-of-+ (equal (+ x (- x)) 0) :rule-classes :built-in)
(defaxiom associativity-of-* (equal (* (* x y) z) (* x (* y z))) :rule-classes :built-in)
(defaxiom commutativity-of-* (equal (* x y) (* y x)) :rule-classes :built-in)
(defaxiom unicity-of-1 (equal (* 1 x) (fix x)) :rule-classes :built-in)
(defaxiom inverse-of-* (implies (and (acl2-numberp x) (not (equal x 0))) (equal (* x (/ x)) 1)))
(defaxiom distributivity (equal (* x (+ y z)) (+ (* x y) (* x z))) :rule-classes :built-in)
(defaxiom distributivity-of-minus-over-+ (equal (- (+ x y)) (+ (- x) (- y))) :rule-classes :built-in)
(defaxiom <-on-others (equal (< x y) (< (+ x (- y)) 0)) :rule-classes nil)
(defaxiom zero (not (< 0 0)) :rule-classes nil)
(defaxiom trichotomy
  (and (implies (acl2-numberp x) (or (< 0 x) (equal x 0) (< 0 (- x)))) (or (not (< 0 x)) (not (< 0 (- x)))))
  :rule-classes nil)
(defaxiom positive
  (and (implies (and (< 0 x) (< 0 y)) (< 0 (+ x y)))
       (implies (and (rationalp x) (rationalp y) (< 0 x) (< 0 y)) (< 0 (* x y))))
  :rule-classes nil)
(defaxiom nonnegative-product (implies (rationalp x) (and (rationalp (* x x)) (<= 0 (* x x)))) :rule-classes :built-in)

(defaxiom integer-0 (integerp 0) :rule-classes nil)
(defaxiom integer-1 (integerp 1) :rule-classes nil)
(defaxiom integer-step (implies (integerp x) (and (integerp (+ x 1)) (integerp (+ x -1)))) :rule-classes nil)
(defaxiom integer-implies-rational (implies (integerp x) (rationalp x)) :rule-classes nil)
(defaxiom rationalp-implies-acl2-numberp (implies (rationalp x) (acl2-numberp x)))
(defaxiom rationalp-+ (implies (and (rationalp x) (rationalp y)) (rationalp (+ x y))))
(defaxiom rationalp-* (implies (and (rationalp x) (rationalp y)) (rationalp (* x y))))
(defaxiom rationalp-unary-- (implies (rationalp x) (rationalp (- x))))
(defaxiom rationalp-unary-/ (implies (rationalp x) (rationalp (/ x))))
(defaxiom rational-implies1
  (implies (rationalp x) (and (integerp (denominator x)) (integerp (numerator x)) (< 0 (denominator x))))
  :rule-classes nil)
(defaxiom rational-implies2 (implies (rationalp x) (equal (* (/ (denominator x)) (numerator x)) x)))
(defaxiom lowest-terms
  (implies (and (integerp n) (rationalp x) (integerp r) (integerp q) (< 0 n)
                (equal (numerator x) (* n r)) (equal (denominator x) (* n q)))
           (equal n 1))
  :rule-classes nil)

(defaxiom complex-implies1 (and (rationalp (realpart x)) (rationalp (imagpart x))) :rule-classes nil)
(defaxiom complex-definition (implies (and (rationalp x) (rationalp y)) (equal (complex x y) (+ x (* #c(0 1) y)))))
(defaxiom nonzero-imagpart (implies (complex-rationalp x) (not (equal 0 (imagpart x)))) :rule-classes nil)
(defaxiom realpart-imagpart-elim
  (implies (acl2-numberp x) (equal (complex (realpart x) (imagpart x)) x)) :rule-classes (:rewrite :elim))
(defaxiom realpart-complex (implies (and (rationalp x) (rationalp y)) (equal (realpart (complex x y)) x)))
(defaxiom imagpart-complex (implies (and (rationalp x) (rationalp y)) (equal (imagpart (complex x y)) y)))
(defaxiom complex-equal
  (implies (and (rationalp x1) (rationalp y1) (rationalp x2) (rationalp y2))
           (equal (equal (complex x1 y1) (complex x2 y2)) (and (equal x1 x2) (equal y1 y2)))))
(defaxiom complex-0 (equal (complex x 0) (realfix x)))
(defaxiom add-def-complex
  (equal (+ x y) (complex (+ (realpart x) (realpart y)) (+ (imagpart x) (imagpart y)))) :rule-classes nil)
(defaxiom realpart-+ (equal (realpart (+ x y)) (+ (realpart x) (realpart y))))
(defaxiom imagpart-+ (equal (imagpart (+ x y)) (+ (imagpart x) (imagpart y))))

; Characters, strings and symbols.
(defaxiom booleanp-characterp (booleanp (characterp x)) :rule-classes nil)
(defaxiom char-code-linear (< (char-code x) 256) :rule-classes :linear)
(defaxiom code-char-type (characterp (code-char n)) :rule-classes :built-in)
(defaxiom code-char-char-code-is-identity (implies (force (characterp c)) (equal (code-char (char-code c)) c)))
(defaxiom char-code-code-char-is-identity
  (implies (and (force (integerp n)) (force (<= 0 n)) (force (< n 256))) (equal (char-code (code-char n)) n)))
(defaxiom equal-char-code
  (implies (and (characterp x) (characterp y)) (implies (equal (char-code x) (char-code y)) (equal x y)))
  :rule-classes nil)
(defaxiom coerce-inverse-1 (implies (character-listp x) (equal (coerce (coerce x 'string) 'list) x)))
(defaxiom coerce-inverse-2 (implies (stringp x) (equal (coerce (coerce x 'list) 'string) x)))
(defaxiom character-listp-coerce
  (character-listp (coerce str 'list))
  :rule-classes (:rewrite (:forward-chaining :trigger-terms ((coerce str 'list)))))

(defaxiom stringp-symbol-package-name (stringp (symbol-package-name x)) :rule-classes :built-in)
(defaxiom symbolp-intern-in-package-of-symbol (symbolp (intern-in-package-of-symbol x y)) :rule-classes :built-in)
(defaxiom symbolp-pkg-witness (symbolp (pkg-witness x)) :rule-classes :built-in)
(defaxiom symbol-equality
  (implies (and (or (symbolp s1) (symbolp s2))
                (equal (symbol-name s1) (symbol-name s2))
                (equal (symbol-package-name s1) (symbol-package-name s2)))
           (equal s1 s2))
  :rule-classes nil)
(defaxiom symbol-package-name-of-symbol-is-not-empty-string
  (implies (symbolp x) (not (equal (symbol-package-name x) "")))
  :rule-classes ((:forward-chaining :trigger-terms ((symbol-package-name x)))))
(defaxiom intern-in-package-of-symbol-symbol-name
  (implies (and (symbolp x) (equal (symbol-package-name x) (symbol-package-name y)))
           (equal (intern-in-package-of-symbol (symbol-name x) y) x)))
(defaxiom symbol-name-intern-in-package-of-symbol
  (implies (and (stringp s) (symbolp any-symbol)) (equal (symbol-name (intern-in-package-of-symbol s any-symbol)) s)))
(defaxiom symbol-package-name-intern-in-package-of-symbol
  (implies (and (stringp x) (symbolp y) (not (member-symbol-name x (pkg-imports (symbol-package-name y)))))
           (equal (symbol-package-name (intern-in-package-of-symbol x y)) (symbol-package-name y))))
(defaxiom intern-in-package-of-symbol-is-identity
  (implies (and (stringp x) (symbolp y) (member-symbol-name x (pkg-imports (symbol-package-name y))))
           (equal (intern-in-package-of-symbol x y)
                  (car (member-symbol-name x (pkg-imports (symbol-package-name y)))))))
(defconst *pkg-witness-name* "ACL2-PKG-WITNESS")
(defaxiom symbol-name-pkg-witness (equal (symbol-name (pkg-witness pkg-name)) *pkg-witness-name*))
(defaxiom symbol-package-name-pkg-witness-name
  (equal (symbol-package-name (pkg-witness pkg-name))
         (if (and (stringp pkg-name) (not (equal pkg-name ""))) pkg-name "ACL2")))
(defaxiom symbol-listp-pkg-imports
  (symbol-listp (pkg-imports pkg)) :rule-classes ((:forward-chaining :trigger-terms ((pkg-imports pkg)))))

; What each primitive returns outside its guard.
(defaxiom completion-of-+
  (equal (+ x y) (if (acl2-numberp x) (if (acl2-numberp y) (+ x y) x) (if (acl2-numberp y) y 0))) :rule-classes nil)
(defaxiom completion-of-* (equal (* x y) (if (acl2-numberp x) (if (acl2-numberp y) (* x y) 0) 0)) :rule-classes nil)
(defaxiom completion-of-unary-minus (equal (- x) (if (acl2-numberp x) (- x) 0)) :rule-classes nil)
(defaxiom completion-of-unary-/ (equal (/ x) (if (and (acl2-numberp x) (not (equal x 0))) (/ x) 0)) :rule-classes nil)
(defaxiom completion-of-<
  (equal (< x y)
         (if (and (rationalp x) (rationalp y))
             (< x y)
           (let ((x1 (if (acl2-numberp x) x 0))
                 (y1 (if (acl2-numberp y) y 0)))
             (or (< (realpart x1) (realpart y1))
                 (and (equal (realpart x1) (realpart y1)) (< (imagpart x1) (imagpart y1)))))))
  :rule-classes nil)
(defaxiom completion-of-numerator (equal (numerator x) (if (rationalp x) (numerator x) 0)) :rule-classes nil)
(defaxiom completion-of-denominator (equal (denominator x) (if (rationalp x) (denominator x) 1)) :rule-classes nil)
(defaxiom completion-of-complex
  (equal (complex x y) (complex (if (rationalp x) x 0) (if (rationalp y) y 0))) :rule-classes nil)
(defaxiom completion-of-realpart (equal (realpart x) (if (acl2-numberp x) (realpart x) 0)) :rule-classes nil)
(defaxiom completion-of-imagpart (equal (imagpart x) (if (acl2-numberp x) (imagpart x) 0)) :rule-classes nil)
(defaxiom completion-of-char-code (equal (char-code x) (if (characterp x) (char-code x) 0)) :rule-classes nil)
(defaxiom completion-of-code-char
  (equal (code-char x) (if (and (integerp x) (>= x 0) (< x 256)) (code-char x) (code-char 0))) :rule-classes nil)
(defaxiom completion-of-coerce
  (equal (coerce x y)
         (if (equal y 'list) (if (stringp x) (coerce x 'list) nil) (coerce (make-character-list x) 'string)))
  :rule-classes nil)
(defaxiom completion-of-symbol-name (equal (symbol-name x) (if (symbolp x) (symbol-name x) "")) :rule-classes nil)
(defaxiom completion-of-symbol-package-name
  (equal (symbol-package-name x) (if (symbolp x) (symbol-package-name x) "")) :rule-classes nil)
(defaxiom completion-of-intern-in-package-of-symbol
  (equal (intern-in-package-of-symbol x y) (if (and (stringp x) (symbolp y)) (intern-in-package-of-symbol x y) nil))
  :rule-classes nil)
(defaxiom completion-of-pkg-imports (equal (pkg-imports x) (and (stringp x) (pkg-imports x))) :rule-classes nil)

(defaxiom default-+-1 (implies (not (acl2-numberp x)) (equal (+ x y) (fix y))) :rule-classes :built-in)
(defaxiom default-+-2 (implies (not (acl2-numberp y)) (equal (+ x y) (fix x))) :rule-classes :built-in)
(defaxiom default-*-1 (implies (not (acl2-numberp x)) (equal (* x y) 0)) :rule-classes :built-in)
(defaxiom default-*-2 (implies (not (acl2-numberp y)) (equal (* x y) 0)) :rule-classes :built-in)
(defaxiom default-unary-minus (implies (not (acl2-numberp x)) (equal (- x) 0)) :rule-classes :built-in)
(defaxiom default-unary-/ (implies (or (not (acl2-numberp x)) (equal x 0)) (equal (/ x) 0)) :rule-classes :built-in)
(defaxiom default-<-1 (implies (not (acl2-numberp x)) (equal (< x y) (< 0 y))) :rule-classes :built-in)
(defaxiom default-<-2 (implies (not (acl2-numberp y)) (equal (< x y) (< x 0))) :rule-classes :built-in)
(defaxiom default-numerator (implies (not (rationalp x)) (equal (numerator x) 0)) :rule-classes :built-in)
(defaxiom default-denominator (implies (not (rationalp x)) (equal (denominator x) 1)) :rule-classes :built-in)
(defaxiom default-realpart (implies (not (acl2-numberp x)) (equal (realpart x) 0)) :rule-classes :built-in)
(defaxiom default-imagpart (implies (not (acl2-numberp x)) (equal (imagpart x) 0)) :rule-classes :built-in)
(defaxiom default-complex-1 (implies (not (rationalp x)) (equal (complex x y) (complex 0 y))))
(defaxiom default-complex-2 (implies (not (rationalp y)) (equal (complex x y) (if (rationalp x) x 0))))
(defaxiom default-char-code (implies (not (characterp x)) (equal (char-code x) 0)))
(defaxiom default-code-char
  (implies (and (syntaxp (not (equal x ''0))) (not (and (integerp x) (>= x 0) (< x 256))))
           (equal (code-char x) (code-char 0))))
(defaxiom default-coerce-1 (implies (not (stringp x)) (equal (coerce x 'list) nil)))
(defaxiom default-coerce-2
  (implies (and (syntaxp (not (equal y ''string))) (not (equal y 'list))) (equal (coerce x y) (coerce x 'string))))
(defaxiom default-coerce-3 (implies (not (consp x)) (equal (coerce x 'string) "")))
(defaxiom default-symbol-name (implies (not (symbolp x)) (equal (symbol-name x) "")))
(defaxiom default-symbol-package-name (implies (not (symbolp x)) (equal (symbol-package-name x) "")))
(defaxiom default-intern-in-package-of-symbol
  (implies (not (and (stringp x) (symbolp y))) (equal (intern-in-package-of-symbol x y) nil)))
(defaxiom default-pkg-imports (implies (not (stringp x)) (equal (pkg-imports x) nil)))

(in-theory (disable complex-definition))
