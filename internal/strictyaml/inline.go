package strictyaml

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Inline returns a struct or a map as one line of YAML in braces. It leaves out each key whose value is
// empty, false or 0, which Decode would leave as it is.
func Inline(value any) (string, error) {
	var root yaml.Node
	if err := root.Encode(value); err != nil {
		return "", err
	}
	prune(&root)
	text, err := yaml.Marshal(&root)
	return strings.TrimSpace(string(text)), err
}

// prune reports whether nothing is left of n.
func prune(n *yaml.Node) (empty bool) {
	switch n.Kind {
	case yaml.MappingNode:
		var kept []*yaml.Node
		for pair := range slices.Chunk(n.Content, 2) {
			if !prune(pair[1]) {
				kept = append(kept, pair...)
			}
		}
		n.Content = kept
	case yaml.SequenceNode:
		for _, element := range n.Content {
			prune(element)
		}
	default:
		if strings.Contains(n.Value, "\n") {
			n.Style = yaml.DoubleQuotedStyle
		}
		return n.Value == "" || n.Tag != "!!str" && slices.Contains([]string{"null", "false", "0"}, n.Value)
	}
	n.Style = yaml.FlowStyle
	return len(n.Content) == 0
}
