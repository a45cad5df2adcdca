; A level whose shocks have a drifting log variance s. Given s, the level is Gaussian, and folds.
(define-fluents level s)
(define-init level (draw NORMAL 0 2) s (draw NORMAL -2 .6))
(define-ss-exprs s     (quarter) (+ -2 (* .95 (+ s 2)) (draw NORMAL 0 .2)))
(define-ss-exprs level (quarter) (+ level (draw GAUSSIAN 0 (exp s))))
(define-l-exprs (report z) (GAUSSIAN z level 1))
