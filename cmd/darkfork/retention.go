package main

import "github.com/darkfork/darkfork/capture"

func (a *app) folder() capture.Sink { return capture.Folder(a.config.Lake) }
