package config_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestABuildWithoutCgoSaysSoAndNothingElse(t *testing.T) {
	build := exec.Command("go", "build", "./internal/native")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	printed, err := build.CombinedOutput()
	if text := string(printed); err == nil || !strings.Contains(text, "set CGO_ENABLED=1") || strings.Contains(text, "undefined") {
		t.Fatalf("go build gave %v:\n%s", err, printed)
	}
}
