; Stochastic volatility: s is the log of the variance of a day's return.
(define mean -1)
(define persistence .95)
(define-fluents s)
(define-init s (draw NORMAL mean .8))
(define-ss-exprs s (day) (+ mean (* persistence (- s mean)) (draw NORMAL 0 .25)))
(define-l-exprs (gain y) (GAUSSIAN y 0 (exp s)))
