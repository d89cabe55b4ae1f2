; Embarrassingly parallel: the theorem splits into 32 cases, and each takes one long evaluation.
; It shows the best speed-up that the waterfall can give.

(in-package "ACL2")

(defconst *steps* 200000)

; The remainder of start + n, divided by 101, found the slow way.
(defun wheel (n start)
  (cond ((zp n) start)
        ((< start 100) (wheel (1- n) (1+ start)))
        (t (wheel (1- n) 0))))

; x chooses between two evaluations, so neither can be done before the case is reached.
(defun misses (x start)
  (not (equal (if x (wheel *steps* start) (wheel (1+ *steps*) start)) start)))

(defthm the-wheel-has-moved
  (and (misses x 0) (misses x 1) (misses x 2) (misses x 3) (misses x 4) (misses x 5) (misses x 6) (misses x 7)
       (misses x 8) (misses x 9) (misses x 10) (misses x 11) (misses x 12) (misses x 13) (misses x 14) (misses x 15)
       (misses x 16) (misses x 17) (misses x 18) (misses x 19) (misses x 20) (misses x 21) (misses x 22) (misses x 23)
       (misses x 24) (misses x 25) (misses x 26) (misses x 27) (misses x 28) (misses x 29) (misses x 30) (misses x 31))
  :rule-classes nil)
