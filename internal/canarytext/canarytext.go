// Package canarytext lets the darkfork command print experiments without adding the text
// format to package canary's API. The code lives there because it uses parity's internal
// number formats. canary imports this package, so its types cannot be named here.
package canarytext

import "io"

// Write prints a []canary.Experiment. It is set when package canary is initialized.
var Write func(w io.Writer, experiments any) error
