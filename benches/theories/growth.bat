; Kitagawa's growth model. The reading is of a square, so the belief often has two modes.
(define-fluents x)
(define-init x (draw NORMAL 0 2))
(define-ss-exprs x
  (grow forcing) (+ (/ x 2) (/ (* 25 x) (+ 1 (sqr x))) forcing (draw NORMAL 0 3)))
(define-l-exprs (measure z) (NORMAL z (/ (sqr x) 20) 3))
