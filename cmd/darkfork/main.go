// Darkfork shows which clients a new version of a service would hurt, before
// any of them sees it. Run "darkfork help" for its commands.
package main

import "github.com/darkfork/darkfork/cmd/internal/cli"

func main() { cli.Main(newRoot()) }
