package librnnt

import (
	"regexp"
	"strings"
	"testing"
)

var twoCues = []Cue{{"a <i>", 0.5, 1.25, 0.25}, {"\"é\"\n\nb", 2, 3661, 1}}

func TestSubtitles(t *testing.T) {
	equal(t, must(ToSRT(twoCues)),
		"1\n00:00:00,500 --> 00:00:01,250\na <\u2060i>\n\n2\n00:00:02,000 --> 01:01:01,000\n\"é\"\nb\n\n")
	equal(t, must(ToWebVTT(twoCues[:1])), "WEBVTT\n\n00:00:00.500 --> 00:00:01.250\na &lt;i&gt;\n\n")
	equal(t, must(ToSRT(nil)), "")
	fails(t, errorOf(ToSRT([]Cue{{Text: "a", Start: 2, End: 1}})), "from 2 to 1")
	fails(t, errorOf(ToSRT([]Cue{{Text: "caf\xe9", End: 1}})), "UTF-8")
}

func TestCTM(t *testing.T) {
	equal(t, must(ToCTM(twoCues[:1], "a talk", 2)), "a_talk 2 0.500 0.750 a_<i>\n")
	equal(t, must(ToCTMWithConfidences(twoCues[:1], "talk", 1)), "talk 1 0.500 0.750 a_<i> 0.250\n")
	fails(t, errorOf(ToCTM(nil, "", 1)), "recording")
}

func TestTextGridKeepsEachCueInItsTier(t *testing.T) {
	grid := must(ToTextGrid([]Tier{{"late", twoCues[1:]}, {"early", twoCues[:1]}}, 4000))
	var texts []string
	for _, line := range regexp.MustCompile(`(?:name|text) = (".*")`).FindAllStringSubmatch(grid, -1) {
		texts = append(texts, line[1])
	}
	equal(t, strings.Join(texts, " "), `"late" "" """é"" b" "" "early" "" "a <i>" ""`)
	equal(t, strings.Contains(grid, "xmax = 4000"), true)
	fails(t, errorOf(ToTextGrid(nil, 1)), "tiers")
}
