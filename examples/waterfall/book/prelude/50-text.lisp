; Characters, strings, and the names of symbols.

(defun char (s n) (declare (xargs :guard (and (stringp s) (natp n) (< n (length s))))) (nth n (coerce s 'list)))
(defun char< (x y) (declare (xargs :guard (and (characterp x) (characterp y)))) (< (char-code x) (char-code y)))
(defun char> (x y) (declare (xargs :guard (and (characterp x) (characterp y)))) (> (char-code x) (char-code y)))
(defun char<= (x y) (declare (xargs :guard (and (characterp x) (characterp y)))) (<= (char-code x) (char-code y)))
(defun char>= (x y) (declare (xargs :guard (and (characterp x) (characterp y)))) (>= (char-code x) (char-code y)))

(defun make-character-list (x)
  (cond ((atom x) nil)
        ((characterp (car x)) (cons (car x) (make-character-list (cdr x))))
        (t (cons (code-char 0) (make-character-list (cdr x))))))

(defun %characters-from (code count)
  (if (zp count) nil (cons (code-char code) (%characters-from (+ code 1) (- count 1)))))

(defconst *standard-chars* (cons #\Newline (%characters-from 32 95)))
(defabbrev %code-within (x least most) (and (<= least (char-code x)) (<= (char-code x) most)))
(defun standard-char-p (x) (declare (xargs :guard (characterp x))) (if (member-equal x *standard-chars*) t nil))
(defabbrev %is-standard (x) (and (characterp x) (standard-char-p x)))
(defun upper-case-p (x) (declare (xargs :guard (%is-standard x))) (%code-within x 65 90))
(defun lower-case-p (x) (declare (xargs :guard (%is-standard x))) (%code-within x 97 122))
(defun alpha-char-p (x) (declare (xargs :guard (%is-standard x))) (or (lower-case-p x) (upper-case-p x)))
(defun char-upcase (x)
  (declare (xargs :guard (%is-standard x)))
  (code-char (- (char-code x) (if (lower-case-p x) 32 0))))
(defun char-downcase (x)
  (declare (xargs :guard (%is-standard x)))
  (code-char (+ (char-code x) (if (upper-case-p x) 32 0))))
(defun char-equal (x y)
  (declare (xargs :guard (and (%is-standard x) (%is-standard y))))
  (equal (char-downcase x) (char-downcase y)))

(defun standard-char-listp (l)
  (if (consp l) (and (%is-standard (car l)) (standard-char-listp (cdr l))) (equal l nil)))

(defun standard-string-p (x)
  (declare (xargs :guard (stringp x)))
  (if (stringp x) (standard-char-listp (coerce x 'list)) (atom x)))

(defun our-digit-char-p (ch radix)
  (declare (xargs :guard (and (characterp ch) (integerp radix) (<= 2 radix) (<= radix 36))))
  (let ((digit (cond ((%code-within ch 48 57) (- (char-code ch) 48))
                     ((alpha-char-p ch) (- (char-code (char-downcase ch)) 87)))))
    (and digit (< digit radix) digit)))

(defmacro digit-char-p (ch &optional (radix '10)) (list 'our-digit-char-p ch radix))

(defun digit-to-char (n)
  (declare (xargs :guard (and (natp n) (<= n 15))))
  (case n
    (1 #\1) (2 #\2) (3 #\3) (4 #\4) (5 #\5) (6 #\6) (7 #\7) (8 #\8) (9 #\9)
    (10 #\A) (11 #\B) (12 #\C) (13 #\D) (14 #\E) (15 #\F)
    (otherwise #\0)))

(defun string (x)
  (declare (xargs :guard (or (stringp x) (symbolp x) (characterp x))))
  (cond ((stringp x) x) ((symbolp x) (symbol-name x)) (t (coerce (list x) 'string))))

(defun string-append (str1 str2)
  (declare (xargs :guard (and (stringp str1) (stringp str2))))
  (coerce (append (coerce str1 'list) (coerce str2 'list)) 'string))

(defun string-append-lst (x)
  (declare (xargs :guard (string-listp x)))
  (if (endp x) "" (string-append (car x) (string-append-lst (cdr x)))))

(defmacro concatenate (result-type &rest sequences)
  (declare (xargs :guard (member-equal result-type '('string 'list))))
  (cond ((equal result-type ''list) `(append ,@sequences nil))
        ((equal (len sequences) 2) (cons 'string-append sequences))
        (t `(string-append-lst (list ,@sequences)))))

(defun string-upcase1 (l)
  (declare (xargs :guard (standard-char-listp l)))
  (if (atom l) nil (cons (char-upcase (car l)) (string-upcase1 (cdr l)))))

(defun string-downcase1 (l)
  (declare (xargs :guard (standard-char-listp l)))
  (if (atom l) nil (cons (char-downcase (car l)) (string-downcase1 (cdr l)))))

(defabbrev %is-standard-string (x) (and (stringp x) (standard-char-listp (coerce x 'list))))
(defun string-upcase (x)
  (declare (xargs :guard (%is-standard-string x)))
  (coerce (string-upcase1 (coerce x 'list)) 'string))
(defun string-downcase (x)
  (declare (xargs :guard (%is-standard-string x)))
  (coerce (string-downcase1 (coerce x 'list)) 'string))

(defun string-equal (str1 str2)
  (declare (xargs :guard (and (%is-standard-string str1) (%is-standard-string str2))))
  (and (equal (length str1) (length str2))
       (equal (string-downcase1 (take (length str1) (coerce str1 'list)))
              (string-downcase1 (take (length str1) (coerce str2 'list))))))

(defun count-stringp (item x start end)
  (declare (xargs :guard (and (stringp x) (natp start) (natp end) (<= end (length x))) :measure (nfix (- end start))))
  (cond ((not (and (integerp start) (integerp end) (< start end))) 0)
        ((equal item (char x start)) (+ 1 (count-stringp item x (+ 1 start) end)))
        (t (count-stringp item x (+ 1 start) end))))

(defun count-fn (item sequence start end)
  (declare (xargs :guard (and (or (true-listp sequence) (stringp sequence))
                              (natp start)
                              (or (null end) (and (natp end) (<= end (length sequence)))))))
  (let ((end (or end (length sequence))))
    (cond ((<= end start) 0)
          ((stringp sequence) (count-stringp item sequence start end))
          (t (count-listp item (nthcdr start sequence) (- end start))))))

(defmacro count (item sequence &key (start '0) end) (list 'count-fn item sequence start end))

; If l1 comes before l2, this returns i plus the position at which they first differ.
(defun string<-l (l1 l2 i)
  (declare (xargs :guard (and (character-listp l1) (character-listp l2) (integerp i)) :measure (acl2-count l1)))
  (cond ((endp l2) nil)
        ((endp l1) i)
        ((equal (car l1) (car l2)) (string<-l (cdr l1) (cdr l2) (+ i 1)))
        (t (and (char< (car l1) (car l2)) i))))

(defun string< (str1 str2)
  (declare (xargs :guard (and (stringp str1) (stringp str2))))
  (string<-l (coerce str1 'list) (coerce str2 'list) 0))

(defun string> (str1 str2) (declare (xargs :guard (and (stringp str1) (stringp str2)))) (string< str2 str1))

(defun string<= (str1 str2)
  (declare (xargs :guard (and (stringp str1) (stringp str2))))
  (if (equal str1 str2) (length str1) (string< str1 str2)))

(defun string>= (str1 str2)
  (declare (xargs :guard (and (stringp str1) (stringp str2))))
  (if (equal str1 str2) (length str1) (string> str1 str2)))

(defun print-base-p (print-base) (if (member-equal print-base '(2 8 10 16)) t nil))

(defun explode-nonnegative-integer (n print-base ans)
  (declare (xargs :guard (and (natp n) (print-base-p print-base)) :measure (acl2-count n)))
  (if (or (zp n) (not (print-base-p print-base)))
      (or ans '(#\0))
    (explode-nonnegative-integer (floor n print-base) print-base (cons (digit-to-char (mod n print-base)) ans))))

(defun %explode-rational (x base)
  (append (and (< x 0) '(#\-))
          (explode-nonnegative-integer (abs (numerator x)) base nil)
          (and (not (integerp x)) (cons #\/ (explode-nonnegative-integer (denominator x) base nil)))))

(defun explode-atom (x print-base)
  (declare (xargs :guard (and (or (eqlablep x) (stringp x)) (print-base-p print-base))))
  (cond ((rationalp x) (%explode-rational x print-base))
        ((complex-rationalp x)
         `(#\# #\C #\( ,@(%explode-rational (realpart x) print-base)
           #\Space ,@(%explode-rational (imagpart x) print-base) #\)))
        ((characterp x) (list x))
        ((stringp x) (coerce x 'list))
        (t (coerce (symbol-name x) 'list))))

(defmacro intern$ (name package) `(intern-in-package-of-symbol ,name (pkg-witness ,package)))

(defmacro intern (name package)
  (declare (xargs :guard (member-equal package
                                       '("ACL2" "KEYWORD" "COMMON-LISP" "ACL2-INPUT-CHANNEL" "ACL2-OUTPUT-CHANNEL"))))
  `(intern-in-package-of-symbol ,name ',(if (equal package "ACL2") 'rewrite (pkg-witness package))))

(defun packn1 (lst)
  (declare (xargs :guard (good-atom-listp lst)))
  (if (endp lst) nil (append (explode-atom (car lst) 10) (packn1 (cdr lst)))))

(defun packn-pos (lst witness)
  (declare (xargs :guard (and (good-atom-listp lst) (symbolp witness))))
  (intern-in-package-of-symbol (coerce (packn1 lst) 'string) witness))

(defun find-first-non-cl-symbol (lst)
  (declare (xargs :guard (good-atom-listp lst)))
  (cond ((endp lst) nil)
        ((and (symbolp (car lst)) (not (equal (symbol-package-name (car lst)) "COMMON-LISP"))) (car lst))
        (t (find-first-non-cl-symbol (cdr lst)))))

(defun packn (lst)
  (declare (xargs :guard (good-atom-listp lst)))
  (packn-pos lst (or (find-first-non-cl-symbol lst) 'packn)))

(defun add-suffix (sym str)
  (declare (xargs :guard (and (symbolp sym) (stringp str))))
  (intern-in-package-of-symbol (string-append (symbol-name sym) str) sym))

(defun member-symbol-name (str l)
  (declare (xargs :guard (symbol-listp l)))
  (cond ((endp l) nil) ((equal str (symbol-name (car l))) l) (t (member-symbol-name str (cdr l)))))

(defun msgp (x) (or (stringp x) (and (consp x) (stringp (car x)) (character-alistp (cdr x)))))

(defun %message-arguments (code args)
  (if (atom args) nil `(cons (cons ,(code-char code) ,(car args)) ,(%message-arguments (+ code 1) (cdr args)))))

(defmacro msg (str &rest args)
  (declare (xargs :guard (<= (len args) 10)))
  `(cons ,str ,(%message-arguments (char-code #\0) args)))

(defthm make-character-list-make-character-list
  (equal (make-character-list (make-character-list x)) (make-character-list x)))
(defthm standard-char-listp-forward-to-character-listp
  (implies (standard-char-listp x) (character-listp x)) :rule-classes :forward-chaining)
(defthm standard-char-p-forward-to-characterp
  (implies (standard-char-p x) (characterp x)) :rule-classes :forward-chaining)
(defthm lower-case-p-forward-to-alpha-char-p
  (implies (lower-case-p x) (alpha-char-p x)) :rule-classes :forward-chaining)
(defthm upper-case-p-forward-to-alpha-char-p
  (implies (upper-case-p x) (alpha-char-p x)) :rule-classes :forward-chaining)
(defthm characterp-char-downcase (characterp (char-downcase x)) :rule-classes :type-prescription)
(defthm characterp-char-upcase (characterp (char-upcase x)) :rule-classes :type-prescription)
(defthm string<-l-irreflexive (not (string<-l x x i)))
(defthm string<-irreflexive (not (string< s s)))
(defthm true-listp-explode-nonnegative-integer
  (implies (true-listp ans) (true-listp (explode-nonnegative-integer n print-base ans)))
  :rule-classes :type-prescription)
(defthm true-listp-explode-atom (true-listp (explode-atom n print-base)) :rule-classes :type-prescription)

(in-theory (disable standard-char-p upper-case-p lower-case-p alpha-char-p char-upcase char-downcase))

(defthm character-listp-string-downcase-1 (character-listp (string-downcase1 x)))
(defthm character-listp-string-upcase1-1 (character-listp (string-upcase1 x)))
(defthm standard-char-listp-append
  (implies (true-listp x)
           (equal (standard-char-listp (append x y)) (and (standard-char-listp x) (standard-char-listp y)))))
(defthm standard-char-p-nth
  (implies (and (standard-char-listp chars) (<= 0 i) (< i (len chars))) (standard-char-p (nth i chars))))
(defaxiom alpha-char-p-forward-to-standard-char-p
  (implies (alpha-char-p x) (standard-char-p x)) :rule-classes :forward-chaining)
(defaxiom lower-case-p-char-downcase (implies (upper-case-p x) (lower-case-p (char-downcase x))))
(defaxiom upper-case-p-char-upcase (implies (lower-case-p x) (upper-case-p (char-upcase x))))

(in-theory (disable standard-char-listp string< string<-l member-symbol-name))

(defconst *main-lisp-package-name* "COMMON-LISP")
(defconst *base-10-chars* (coerce "0123456789" 'list))

(defun add-suffix-to-fn (sym suffix)
  (declare (xargs :guard (and (symbolp sym) (stringp suffix))))
  (if (equal (symbol-package-name sym) "COMMON-LISP")
      (intern (string-append (symbol-name sym) suffix) "ACL2")
    (add-suffix sym suffix)))

(defun make-fmt-bindings (chars forms)
  (declare (xargs :guard (and (true-listp chars) (true-listp forms) (<= (len forms) (len chars)))))
  (if (endp forms) nil `(cons (cons ,(car chars) ,(car forms)) ,(make-fmt-bindings (cdr chars) (cdr forms)))))

(defun fmt-to-comment-window (str alist col evisc-tuple print-base-radix) nil)
(defun fmt-to-comment-window+ (str alist col evisc-tuple print-base-radix) nil)
(defun break$ () nil)
(defmacro cw! (&rest args) (cons 'cw args))

; Whether seq1 is in seq2 at start2.
(defabbrev %occurs-at (seq1 seq2 start2) (equal seq1 (subseq seq2 start2 (+ start2 (length seq1)))))

(defabbrev %can-search (seq1 seq2 start2 end2)
  (and (or (true-listp seq1) (stringp seq1)) (or (true-listp seq2) (stringp seq2))
       (natp start2) (integerp end2) (<= end2 (length seq2)) (<= (+ start2 (length seq1)) end2)))

(defun search-from-start (seq1 seq2 start2 end2)
  (declare (xargs :guard (%can-search seq1 seq2 start2 end2) :measure (nfix (- end2 start2))))
  (and (integerp end2)
       (integerp start2)
       (if (%occurs-at seq1 seq2 start2)
           start2
         (and (< (+ start2 (length seq1)) end2) (search-from-start seq1 seq2 (+ start2 1) end2)))))

(defun search-from-end (seq1 seq2 start2 end2 acc)
  (declare (xargs :guard (%can-search seq1 seq2 start2 end2) :measure (nfix (- end2 start2))))
  (let ((found (if (%occurs-at seq1 seq2 start2) start2 acc)))
    (and (integerp end2)
         (integerp start2)
         (if (< (+ start2 (length seq1)) end2) (search-from-end seq1 seq2 (+ start2 1) end2 found) found))))

(defun search-fn (seq1 seq2 from-end test start1 start2 end1 end2 end1p end2p)
  (declare (xargs :guard (let ((end1 (if end1p end1 (length seq1))) (end2 (if end2p end2 (length seq2))))
                           (and (if (and (stringp seq1) (stringp seq2))
                                    (or (eq test 'equal)
                                        (and (eq test 'char-equal)
                                             (%is-standard-string seq1) (%is-standard-string seq2)))
                                  (and (eq test 'equal) (true-listp seq1) (true-listp seq2)))
                                (natp start1) (natp end1) (<= start1 end1) (<= end1 (length seq1))
                                (natp start2) (natp end2) (<= start2 end2) (<= end2 (length seq2))))))
  (let* ((end1 (if end1p end1 (length seq1)))
         (end2 (if end2p end2 (length seq2)))
         (part (subseq seq1 start1 end1))
         (part (if (eq test 'char-equal) (string-downcase part) part))
         (whole (if (eq test 'char-equal) (string-downcase seq2) seq2)))
    (cond ((< (- end2 start2) (- end1 start1)) nil)
          (from-end (search-from-end part whole start2 end2 nil))
          (t (search-from-start part whole start2 end2)))))

(defmacro search (seq1 seq2 &key from-end (test ''equal) (start1 '0) (start2 '0) (end1 'nil end1p) (end2 'nil end2p))
  (list 'search-fn seq1 seq2 from-end test start1 start2 end1 end2 end1p end2p))
