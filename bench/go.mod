module github.com/tarai/tarai/bench

go 1.26.0

replace github.com/tarai/tarai => ../

require (
	github.com/alitto/pond/v2 v2.7.1
	github.com/tarai/tarai v0.0.0-00010101000000-000000000000
	github.com/sourcegraph/conc v0.3.0
	github.com/stretchr/testify v1.12.1
	golang.org/x/sync v0.25.0
)

require (
	github.com/puzpuzpuz/xsync/v4 v4.6.0 // indirect
	go.uber.org/atomic v1.12.0 // indirect
	go.uber.org/multierr v1.9.0 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/text v0.44.0 // indirect
)
