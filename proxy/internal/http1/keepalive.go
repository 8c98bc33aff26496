package http1

import "time"

// A keepAlive learns how long a service keeps idle connections.
//
// A request that is sent just as the service closes the connection fails, and nothing tells
// whether the service acted on it. Waiting for that to happen would cost a client an error, so a
// keepAlive starts low, and trusts only what a connection has been seen to survive.
type keepAlive struct {
	survived time.Duration // the longest that a connection was idle, and still open
}

// observe takes what was found of a connection that had been idle for that long.
func (k *keepAlive) observe(idle time.Duration, open bool) {
	if open {
		k.survived = max(k.survived, idle)
	} else if idle <= k.survived {
		k.survived = 0 // the service has changed, so learn again
	}
}

// isSafe reports whether a connection that has been idle for that long is far from being closed.
// assumed stands in until more has been seen. The margin is wide, since some services close idle
// connections in a sweep once a second.
func (k *keepAlive) isSafe(idle, assumed time.Duration) bool {
	return idle <= max(k.survived, assumed)/2
}
