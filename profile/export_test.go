package profile

// ElidingInABubble makes a recording elide fine-grained forks even under synctest, so that tests can give them
// exact costs.
func ElidingInABubble() Option { return func(c *config) { c.inBubble = true } }
