package config

import "go.dagstack.dev/config/internal/native"

// EnableSopsKMS lets later loads decrypt SOPS files with keys in AWS KMS. It adds the AWS client to
// the program. Files with age keys need no such call.
func EnableSopsKMS() { native.LinkSopsKMS() }
