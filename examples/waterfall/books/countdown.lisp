; Embarrassingly parallel: the theorem splits into 128 cases, and each takes one long evaluation.
; It shows the best speed-up that the waterfall can give.

(in-package "ACL2")

(defconst *steps* 50000)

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
       (misses x 24) (misses x 25) (misses x 26) (misses x 27) (misses x 28) (misses x 29) (misses x 30) (misses x 31)
       (misses x 32) (misses x 33) (misses x 34) (misses x 35) (misses x 36) (misses x 37) (misses x 38) (misses x 39)
       (misses x 40) (misses x 41) (misses x 42) (misses x 43) (misses x 44) (misses x 45) (misses x 46) (misses x 47)
       (misses x 48) (misses x 49) (misses x 50) (misses x 51) (misses x 52) (misses x 53) (misses x 54) (misses x 55)
       (misses x 56) (misses x 57) (misses x 58) (misses x 59) (misses x 60) (misses x 61) (misses x 62) (misses x 63)
       (misses x 64) (misses x 65) (misses x 66) (misses x 67) (misses x 68) (misses x 69) (misses x 70) (misses x 71)
       (misses x 72) (misses x 73) (misses x 74) (misses x 75) (misses x 76) (misses x 77) (misses x 78) (misses x 79)
       (misses x 80) (misses x 81) (misses x 82) (misses x 83) (misses x 84) (misses x 85) (misses x 86) (misses x 87)
       (misses x 88) (misses x 89) (misses x 90) (misses x 91) (misses x 92) (misses x 93) (misses x 94) (misses x 95)
       (misses x 96) (misses x 97) (misses x 98) (misses x 99) (misses x 100) (misses x 101) (misses x 102) (misses x 103)
       (misses x 104) (misses x 105) (misses x 106) (misses x 107) (misses x 108) (misses x 109) (misses x 110) (misses x 111)
       (misses x 112) (misses x 113) (misses x 114) (misses x 115) (misses x 116) (misses x 117) (misses x 118) (misses x 119)
       (misses x 120) (misses x 121) (misses x 122) (misses x 123) (misses x 124) (misses x 125) (misses x 126) (misses x 127))
  :rule-classes nil)
