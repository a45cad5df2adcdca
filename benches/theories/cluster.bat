; Forty machines share a load, so each that fails makes the others likelier to.
(define-type machine
  m1 m2 m3 m4 m5 m6 m7 m8 m9 m10 m11 m12 m13 m14 m15 m16 m17 m18 m19 m20 m21 m22 m23 m24 m25 m26
  m27 m28 m29 m30 m31 m32 m33 m34 m35 m36 m37 m38 m39 m40)
(define-fluents (up machine))
(define-init (up m) (draw BINARY .9))
(define down (count ((m machine)) (not (up m))))
(define-ss-exprs (up m)
  (hour load) (draw BINARY (if (up m) (- .98 (* .01 load down)) .3)))
