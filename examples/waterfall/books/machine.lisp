; A small register machine, and a proof that a program for it sorts any six integers.
; The machine is run symbolically. Each comparison that the ones before do not decide splits the
; proof, so it has over a thousand subgoals, of which some end at once and some run far.

(in-package "ACL2")

; A state is a program counter, an accumulator and a memory.
(defun state (pc accumulator memory) (list pc accumulator memory))
(defun pc (s) (first s))
(defun accumulator (s) (second s))
(defun memory (s) (third s))

(defun next (s accumulator memory) (state (1+ (pc s)) accumulator memory))

(defun execute (instruction s)
  (let ((operand (second instruction))
        (a (accumulator s))
        (m (memory s)))
    (case (first instruction)
      (load (next s (nth operand m) m))
      (load-indirect (next s (nth (nth operand m) m) m))
      (store (next s a (update-nth operand a m)))
      (store-indirect (next s a (update-nth (nth operand m) a m)))
      (set (next s operand m))
      (increase (next s (+ a operand) m))
      (subtract (next s (- a (nth operand m)) m))
      (jump (state operand a m))
      (jump-if-not-positive (if (< 0 a) (next s a m) (state operand a m)))
      (otherwise s))))

(defun halted (program s) (equal (first (nth (pc s) program)) 'halt))

(defun run (program s steps)
  (if (or (zp steps) (halted program s))
      s
    (run program (execute (nth (pc s) program) s) (1- steps))))

; Insertion sort. Cells 0 to 3 are scratch: the end of the sorted part, the hole, the cell
; before the hole, and the key. The numbers start at cell 4.
(defconst *sort*
  '((set 5) (store 0)
    ; 2: take the next key, unless the numbers are used up
    (load 0) (increase -9) (jump-if-not-positive 6) (halt)
    (load 0) (store 1) (load-indirect 1) (store 3)
    ; 10: move the hole left past each greater number
    (load 1) (increase -4) (jump-if-not-positive 24)
    (increase 3) (store 2) (load-indirect 2) (subtract 3) (jump-if-not-positive 24)
    (load-indirect 2) (store-indirect 1) (load 2) (store 1) (jump 10) (halt)
    ; 24: drop the key into the hole
    (load 3) (store-indirect 1) (load 0) (increase 1) (store 0) (jump 2)))

(defun ordered (x) (or (atom (cdr x)) (and (<= (car x) (cadr x)) (ordered (cdr x)))))
(defun sum (x) (if (endp x) 0 (+ (car x) (sum (cdr x)))))

(defun sorts (numbers s)
  (let ((result (nthcdr 4 (memory s))))
    (and (halted *sort* s) (ordered result) (equal (sum result) (sum numbers)) (subsetp numbers result))))

(defthm the-program-sorts
  (let ((numbers (list a b c d e f)))
    (implies (integer-listp numbers)
             (sorts numbers (run *sort* (state 0 0 (list* 0 0 0 0 numbers)) 400))))
  :rule-classes nil)
