//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/darkfork/darkfork/internal/firehosetest"
)

// This file interprets the deployment files as their platforms would, just enough to know how each
// starts darkfork. It panics on anything that it does not support.

// A container is one invocation of darkfork in a deployment.
type container struct {
	args   []string
	env    map[string]string
	files  map[string]string // the mounted files' text, by path
	health []string          // the health check's command, if any
	policy gjson.Result      // the IAM statements of its role
}

// A checkout reads the repository's files. To plant a mistake, it maps a file's name to a text and
// its replacement.
type checkout map[string][2]string

func (c checkout) read(name string) string {
	text := string(must(os.ReadFile("../../" + name)))
	if edit, edited := c[name]; edited {
		if !strings.Contains(text, edit[0]) {
			panic(name + " has no " + edit[0])
		}
		return strings.ReplaceAll(text, edit[0], edit[1])
	}
	return text
}

func (c checkout) documents(name string) (all []gjson.Result) {
	for decoder := yaml.NewDecoder(strings.NewReader(c.read(name))); ; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			panic(err)
		}
		all = append(all, toJSON(document))
	}
}

func toJSON(v any) gjson.Result { return gjson.ParseBytes(must(json.Marshal(v))) }

func stringList(list gjson.Result) (all []string) {
	for _, word := range list.Array() {
		all = append(all, word.String())
	}
	return all
}

// substitute replaces each match of pattern with what value returns for its first submatch.
func substitute(text, pattern string, value func(name string) string) string {
	re := regexp.MustCompile(pattern)
	return re.ReplaceAllStringFunc(text, func(match string) string { return value(re.FindStringSubmatch(match)[1]) })
}

func mustGet[V any](values map[string]V, name string) V {
	value, found := values[name]
	if !found {
		panic("nothing defines " + name)
	}
	return value
}

// dockerInstruction returns the JSON array on the Dockerfile's line that starts with name.
func (c checkout) dockerInstruction(name string) []string {
	return stringList(gjson.Parse(regexp.MustCompile(`(?m)^` + name + ` .*?(\[.*\])$`).FindStringSubmatch(c.read("Dockerfile"))[1]))
}

func (c checkout) image() []container {
	return []container{{args: append(c.dockerInstruction("ENTRYPOINT")[1:], c.dockerInstruction("CMD")...)}}
}

func (c checkout) compose() (all []container) {
	const file = "deploy/compose/compose.yaml"
	services := c.documents(file)[0].Get("services")
	start := func(service gjson.Result, command []string) {
		entrypoint := stringList(service.Get("entrypoint"))
		if entrypoint == nil {
			entrypoint = c.dockerInstruction("ENTRYPOINT")
		}
		ctr := container{args: append(entrypoint[1:], command...), env: map[string]string{}, files: map[string]string{}, health: c.dockerInstruction("HEALTHCHECK")}
		for name, value := range service.Get("environment").Map() {
			ctr.env[name] = substitute(value.Str, `\$\{\w+:-(.*)\}`, func(fallback string) string { return fallback })
		}
		for _, volume := range stringList(service.Get("volumes")) {
			if parts := strings.Split(volume, ":"); strings.HasPrefix(volume, "./") {
				for _, file := range must(os.ReadDir(path.Join("../../deploy/compose", parts[0]))) {
					ctr.files[path.Join(parts[1], file.Name())] = c.read(path.Join("deploy/compose", parts[0], file.Name()))
				}
			}
		}
		all = append(all, ctr)
	}
	for _, name := range []string{"proxy", "replay", "parity"} {
		start(services.Get(name), stringList(services.Get(name+".command")))
	}
	for _, m := range regexp.MustCompile(`docker compose run --rm (?:-T )?(\w+) ([^>\n]+)`).FindAllStringSubmatch(c.read(file), -1) {
		start(services.Get(m[1]), strings.Fields(m[2]))
	}
	return all
}

func (c checkout) kubernetes() (all []container) {
	const folder = "deploy/kubernetes/"
	root, lake := c.documents(folder + "kustomization.yaml")[0], c.lakeStack()
	configMaps := map[string]map[string]string{}
	for _, generator := range root.Get("configMapGenerator").Array() {
		data := map[string]string{}
		for _, file := range stringList(generator.Get("files")) {
			data[file] = c.read(folder + file)
		}
		for _, literal := range stringList(generator.Get("literals")) {
			name, value, _ := strings.Cut(literal, "=")
			data[name] = strings.NewReplacer("my-stream", firehosetest.Stream, "my-bucket", deployBucket).Replace(value)
		}
		configMaps[generator.Get("name").Str] = data
	}
	start := func(pod, spec gjson.Result) {
		ctr := container{env: map[string]string{}, files: map[string]string{}}
		for _, name := range stringList(spec.Get("envFrom.#.configMapRef.name")) {
			maps.Copy(ctr.env, mustGet(configMaps, name))
		}
		for _, v := range spec.Get("env").Array() {
			switch name := v.Get("name").Str; {
			case v.Get("valueFrom.secretKeyRef").Exists():
				ctr.env[name] = testKey
			case v.Get("valueFrom.fieldRef").Exists():
				ctr.env[name] = "darkfork-weekly-29970780"
			default:
				ctr.env[name] = v.Get("value").Str
			}
		}
		for _, mount := range spec.Get("volumeMounts").Array() {
			for file, text := range configMaps[pod.Get(fmt.Sprintf("volumes.#(name==%q).configMap.name", mount.Get("name").Str)).Str] {
				ctr.files[path.Join(mount.Get("mountPath").Str, file)] = text
			}
		}
		for _, arg := range stringList(spec.Get("args")) {
			ctr.args = append(ctr.args, substitute(arg, `\$\((\w+)\)`, func(name string) string { return mustGet(ctr.env, name) }))
		}
		ctr.policy = lake.statements(strings.ToUpper(ctr.args[0][:1]) + ctr.args[0][1:] + "Policy")
		all = append(all, ctr)
	}
	for _, file := range stringList(root.Get("resources")) {
		for _, object := range c.documents(folder + file) {
			pod := object.Get("[spec.template.spec,spec.jobTemplate.spec.template.spec].0")
			for _, spec := range pod.Get(`[initContainers,containers].@flatten.#(image=="darkfork")#`).Array() {
				start(pod, spec)
			}
		}
	}
	return all
}

// A stack is a CloudFormation template with its functions evaluated. A resource's
// name and its ARN are both its logical id, unless given holds another.
type stack struct {
	given, exports map[string]string
	template       struct {
		Parameters map[string]struct {
			Default *string `yaml:"Default"`
		} `yaml:"Parameters"`
		Conditions map[string]yaml.Node `yaml:"Conditions"`
		Resources  yaml.Node            `yaml:"Resources"`
		Outputs    yaml.Node            `yaml:"Outputs"`
	}
	resources gjson.Result
}

func (c checkout) stack(name string, given, exports map[string]string) *stack {
	s := &stack{given: given, exports: exports}
	if err := yaml.Unmarshal([]byte(c.read("deploy/ecs/"+name)), &s.template); err != nil {
		panic(err)
	}
	s.resources = toJSON(s.value(&s.template.Resources))
	return s
}

func (c checkout) lakeStack() *stack {
	return c.stack("lake.yaml", map[string]string{"AWS::StackName": "LakeStack", "Bucket": deployBucket, "Stream": firehosetest.Stream, "Key": testKey}, nil)
}

func (s *stack) statements(policy string) gjson.Result {
	return s.resources.Get(policy + ".Properties.PolicyDocument.Statement")
}

func (s *stack) ref(name string) string {
	name, _, _ = strings.Cut(name, ".")
	if fallback := s.template.Parameters[name].Default; fallback != nil {
		return *fallback
	}
	return cmp.Or(s.given[name], name)
}

func (s *stack) value(n *yaml.Node) any {
	var parts []any
	for _, part := range n.Content {
		parts = append(parts, s.value(part))
	}
	switch {
	case n.Tag == "!Ref" || n.Tag == "!GetAtt":
		return s.ref(n.Value)
	case n.Tag == "!Sub" && n.Kind == yaml.SequenceNode:
		return substitute(parts[0].(string), `\$\{(.+?)\}`, func(name string) string {
			if value, own := parts[1].(map[string]any)[name]; own {
				return value.(string)
			}
			return s.ref(name)
		})
	case n.Tag == "!Sub":
		return substitute(n.Value, `\$\{(.+?)\}`, s.ref)
	case n.Tag == "!Equals":
		return parts[0] == parts[1]
	case n.Tag == "!Not":
		return parts[0] == false
	case n.Tag == "!Join":
		return strings.Join(stringList(toJSON(parts[1])), parts[0].(string))
	case n.Tag == "!If":
		if condition := mustGet(s.template.Conditions, parts[0].(string)); s.value(&condition) == true {
			return parts[1]
		}
		return parts[2]
	case !strings.HasPrefix(n.Tag, "!!"):
		panic("the test cannot evaluate " + n.Tag)
	case n.Kind == yaml.SequenceNode:
		return parts
	case n.Kind == yaml.MappingNode:
		object := map[string]any{}
		for i := 0; i < len(parts); i += 2 {
			object[parts[i].(string)] = parts[i+1]
		}
		if name, imports := object["Fn::ImportValue"]; imports {
			return mustGet(s.exports, name.(string))
		}
		return object
	}
	return n.Value
}

func (c checkout) ecs(forkWrites string) (all []container) {
	lake, exports := c.lakeStack(), map[string]string{}
	for _, output := range toJSON(lake.value(&lake.template.Outputs)).Map() {
		exports[output.Get("Export.Name").Str] = output.Get("Value").Str
	}
	given := map[string]string{
		"ForkWrites": forkWrites, "ParityConfig": c.read("deploy/ecs/parity.yaml"), "AWS::Region": "us-east-1",
		"ProdUrl": "http://prod:8000", "TestUrl": "http://test:8001",
	}
	start := func(s *stack, taskName string, command []string) {
		task := s.resources.Get(taskName + ".Properties")
		spec := task.Get(`ContainerDefinitions.#(Image=="DarkforkImage")`)
		ctr := container{args: command, env: map[string]string{}}
		if command == nil {
			ctr.args, ctr.health = stringList(spec.Get("Command")), stringList(spec.Get("HealthCheck.Command"))[1:]
		}
		for _, v := range spec.Get("[Environment,Secrets].@flatten").Array() {
			ctr.env[v.Get("Name").Str] = v.Get("[Value,ValueFrom].0").Str
		}
		ctr.policy = lake.statements(s.resources.Get(task.Get("TaskRoleArn").Str + ".Properties.ManagedPolicyArns.0").Str)
		all = append(all, ctr)
	}
	start(c.stack("service.yaml", given, exports), "Task", nil)

	weekly := c.stack("weekly.yaml", given, exports)
	job := weekly.resources.Get("Job.Properties")
	definition := gjson.Parse(substitute(job.Get("Definition").Raw, `\$\{(\w+)\}`, func(name string) string {
		return mustGet(job.Get("DefinitionSubstitutions").Map(), name).Str
	}))
	for state := definition.Get("StartAt"); state.Exists(); state = definition.Get("States." + state.Str + ".Next") {
		if task := definition.Get("States." + state.Str + ".Arguments"); task.Get("TaskDefinition").Exists() {
			var command []string
			for _, word := range stringList(task.Get("Overrides.ContainerOverrides.0.Command")) {
				command = append(command, substitute(word, `^\{% (.*) %\}$`, joinTerms))
			}
			start(weekly, task.Get("TaskDefinition").Str, command)
		}
	}
	return all
}

// joinTerms evaluates the JSONata in the job's commands, which only joins string literals and
// variables with &.
func joinTerms(expression string) (text string) {
	variables := map[string]string{"$since": "2020-01-05T01:00Z", "$run": "weekly-2020-01-05T0100Z"}
	for term := range strings.SplitSeq(expression, " & ") {
		if strings.HasPrefix(term, "'") {
			text += strings.Trim(term, "'")
		} else {
			text += mustGet(variables, term)
		}
	}
	return text
}
