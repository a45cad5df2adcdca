; Ricker's model of a crowded population n, of which a survey counts a share.
(define-fluents n)
(define-init n (draw UNIFORM 1 3))
(define-ss-exprs n (season growth) (* n (exp (+ (- growth n) (draw NORMAL 0 .3)))))
(define-l-exprs (survey k) (POISSON k (* 5 n)))
