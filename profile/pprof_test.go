package profile_test

import (
	"bytes"
	"fmt"
	"testing"

	pprof "github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/profile"
)

func TestPprofHasTheTimesOfEachSite(t *testing.T) {
	p := fileSample()
	p.Sites = append(p.Sites, profile.Site{Call: "par.For", Function: "main.main", File: "/src/main.go", Line: 11})
	var file bytes.Buffer
	require.NoError(t, p.WritePprof(&file))
	got, err := pprof.Parse(&file)
	require.NoError(t, err)

	var types, samples []string
	for _, v := range got.SampleType {
		types = append(types, v.Type+"/"+v.Unit)
	}
	for _, s := range got.Sample {
		at := s.Location[0].Line[0]
		samples = append(samples, fmt.Sprintf("%s %s:%d %v %v", at.Function.Name, at.Function.Filename, at.Line, s.Label["call"], s.Value))
	}
	assert.Equal(t, "work", got.DefaultSampleType)
	assert.Equal(t, []string{"work/nanoseconds", "span/nanoseconds", "wasted/nanoseconds"}, types)
	assert.Equal(t, []string{
		"main.main /src/main.go:10 [profile.Record] [260 200 0]",
		"example.com/café.search[...] /src/search.go:42 [plet.Or] [950 400 260]",
		"main.main /src/main.go:11 [par.For] [0 0 0]",
	}, samples)
	assert.Len(t, got.Function, 2)
}

func TestPprofFailures(t *testing.T) {
	assert.ErrorIs(t, fileSample().WritePprof(fullDisk{}), assert.AnError)
	assert.ErrorContains(t, new(profile.Profile).WritePprof(new(bytes.Buffer)), "no strands")
}
