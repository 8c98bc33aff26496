package server

// pageRoutes adds the page, at /{$}, and the routes of its data. The page's handler calls setPolicy
// with the page's own policy, since the default allows no script or style.
func (s *server) pageRoutes() {}
