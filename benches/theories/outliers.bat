; A position that sometimes jumps, read by a sensor that is sometimes far off.
(define-fluents x)
(define-init x (draw NORMAL 0 2))
(define-ss-exprs x (shift d) (+ x d (draw LAPLACE 0 .3)))
(define-l-exprs (fix z) (STUDENT-T z 4 x 1))
