package profile

// ElidingInABubble has a recording elide dense forks although its clock is synctest's, so that tests can give them exact costs.
func ElidingInABubble() Option { return func(c *config) { c.inBubble = true } }
