; One server: how long each customer waits, and the longest wait so far.
(define-fluents wait longest)
(define-init wait 0 longest 0)
(define-ss-exprs wait (customer rate)
  (max 0 (- (+ wait (draw LOGNORMAL -.5 .6)) (draw EXPONENTIAL rate))))
(define-ss-exprs longest (customer rate) (max longest wait))
