package ontology_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/cwl/internal/ontology"
)

// These two files state the same relations.
const (
	space = "http://example.org/formats/"

	turtle = `# Formats
@prefix : <http://example.org/formats/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#>.
PREFIX owl: <http://www.w3.org/2002/07/owl#>
@base <http://example.org/other/> .

:fasta a owl:Class; rdfs:label "FASTA"@en-GB, 'it\'s # . ;', """two "quoted"
  lines""", "1"^^:int, -1.5e3, true ;
  rdfs:subClassOf :sequence, [ a owl:Restriction ; owl:someValuesFrom :binary ; ] ;; .
<../formats/sequenc\u0065> rdfs:subClassOf :text.
:fa\.gz owl:equivalentClass :fasta . # a comment
BASE <http://example.org/formats/>
<#bam> rdfs:subClassOf _:b ; owl:equivalentClass ( :text [] ) , "http://example.org/formats/text" .
_:b rdfs:subClassOf [ rdfs:subClassOf :binary ] .
[ :count 1 ] .
`
	root = `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
  xmlns:s="http://www.w3.org/2000/01/rdf-schema#" xmlns="http://www.w3.org/2002/07/owl#"
  xml:base="http://example.org/formats/">`
	rdfXML = `<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE rdf:RDF [ <!ENTITY site 'http://example.org/'> <!-- a comment --> <!ENTITY f "&site;formats/" > ]>
` + root + `
  <Class rdf:about="&f;fasta">
    <s:label>FAST` + "\xc1" + ` &amp; more</s:label>
    <s:subClassOf><Class rdf:about="sequence"><s:subClassOf rdf:resource="text"/></Class></s:subClassOf>
    <s:subClassOf><Restriction><someValuesFrom rdf:resource="binary"/></Restriction></s:subClassOf>
  </Class>
  <rdf:Description xml:base="../other/" rdf:about="../formats/fa.gz">
    <equivalentClass rdf:resource="&f;fasta"/>
  </rdf:Description>
  <Class rdf:ID="bam">
    <s:subClassOf rdf:nodeID="b"/>
    <equivalentClass rdf:parseType="Collection"><Class rdf:about="text"/></equivalentClass>
    <s:subClassOf rdf:parseType="Literal"><Class rdf:about="text"/></s:subClassOf>
  </Class>
  <Class rdf:nodeID="b">
    <s:subClassOf rdf:parseType="Resource"><s:subClassOf rdf:resource="binary"/></s:subClassOf>
  </Class>
</rdf:RDF>
`
)

// save writes a file, and returns its location.
func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my formats")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// serve returns the location of content on a server, and the number of requests that the server has had.
func serve(t *testing.T, status int, content string) (string, *atomic.Int32) {
	t.Helper()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, content)
	}))
	t.Cleanup(server.Close)
	return server.URL, &requests
}

func accepts(t *testing.T, o *ontology.Ontology, wanted, format string) bool {
	t.Helper()
	ok, err := o.Accepts(t.Context(), space+wanted, space+format)
	assert.NoError(t, err)
	return ok
}

func TestRelations(t *testing.T) {
	kinds := map[string]string{
		"fasta": "fasta fa.gz sequence text", "fa.gz": "fasta fa.gz sequence text", "sequence": "sequence text",
		"text": "text", "#bam": "#bam binary", "binary": "binary",
	}
	for _, content := range []string{turtle, rdfXML} {
		for _, content := range []string{content, "\uFEFF" + strings.ReplaceAll(content, "\n", "\r\n")} {
			o := ontology.New([]string{save(t, content)})
			for format, want := range kinds {
				var got []string
				for wanted := range kinds {
					if accepts(t, o, wanted, format) {
						got = append(got, wanted)
					}
				}
				assert.ElementsMatch(t, strings.Fields(want), got, "%s in %.10q", format, content)
			}
		}
	}
}

func TestFilesAreReadOnceAndOnlyIfNeeded(t *testing.T) {
	const triple = "<%stext> <http://www.w3.org/2000/01/rdf-schema#subClassOf> <%[1]sdata> ."
	remote, requests := serve(t, http.StatusOK, fmt.Sprintf(triple, space))
	o := ontology.New([]string{remote, save(t, rdfXML)})
	assert.True(t, accepts(t, o, "other", "other"))
	assert.True(t, accepts(t, o, "text", "fasta"))
	assert.Zero(t, requests.Load())

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := o.Accepts(cancelled, space+"data", space+"fasta")
	require.ErrorIs(t, err, context.Canceled)

	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { assert.True(t, accepts(t, o, "data", "fasta")) })
	}
	group.Wait()
	assert.False(t, accepts(t, o, "fasta", "data"))
	assert.EqualValues(t, 1, requests.Load())
}

func TestUnreadableFiles(t *testing.T) {
	missing, _ := serve(t, http.StatusNotFound, "")
	entities := `<!DOCTYPE r [ <!ENTITY e0 "0123456789">`
	for i := range 20 {
		entities += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	for location, want := range map[string]string{
		missing:                                   "the server answered 404",
		save(t, "") + ".owl":                      "my%20formats.owl cannot be read",
		save(t, "<!DOCTYPE html><html></html>"):   "its root element is html",
		save(t, root+"<Class>"):                   "line 3: unexpected EOF",
		save(t, root+strings.Repeat("<a>", 2000)): "nested more than 1000 deep",
		save(t, entities+"]>"):                    "its entity e3 is longer",
		save(t, strings.Repeat("(", 2000)):        "nested more than 1000 deep",
		save(t, "\n<a> <b> c:d ."):                `line 2 is not Turtle: the prefix "c" is not declared`,
		save(t, "<a> <b> <c>"):                    `"." is missing`,
		save(t, `<a> <b> "c\`):                    "a string is not closed",
		save(t, "<a> <b> (<c"):                    "an IRI is not closed",
		save(t, `{"@context": {}}`):               "a name or a value must come before",
	} {
		o := ontology.New([]string{location, save(t, turtle)})
		assert.True(t, accepts(t, o, "text", "fasta"))
		ok, err := o.Accepts(t.Context(), space+"binary", space+"fasta")
		assert.False(t, ok)
		assert.ErrorContains(t, err, want)
	}
}
