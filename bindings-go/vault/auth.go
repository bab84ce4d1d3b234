package vault

import (
	"fmt"
	"log/slog"

	"go.dagstack.dev/config"
)

// Auth is a [TokenAuth], an [AppRoleAuth] or a [KubernetesAuth]. fmt and slog show no credential of one.
type Auth interface{ spec() map[string]any }

// TokenAuth is a token that the program already has.
type TokenAuth struct{ Token string }

func (a TokenAuth) spec() map[string]any { return map[string]any{"kind": "token", "token": a.Token} }

// Format prints no credential, whatever the verb.
func (TokenAuth) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "vault.TokenAuth{Token:%s}", config.MaskedPlaceholder)
}

// LogValue gives slog the printed form.
func (a TokenAuth) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(a)) }

// AppRoleAuth is an AppRole login.
type AppRoleAuth struct {
	RoleID, SecretID string
	// MountPoint is "approle" if it is empty.
	MountPoint string
}

func (a AppRoleAuth) spec() map[string]any {
	return map[string]any{"kind": "approle", "role_id": a.RoleID, "secret_id": a.SecretID, "mount_point": orNil(a.MountPoint)}
}

// Format prints no credential, whatever the verb.
func (a AppRoleAuth) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "vault.AppRoleAuth{RoleID:%[1]s SecretID:%[1]s MountPoint:%s}", config.MaskedPlaceholder, a.MountPoint)
}

// LogValue gives slog the printed form.
func (a AppRoleAuth) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(a)) }

// KubernetesAuth is a login with a service account's token.
type KubernetesAuth struct {
	Role string
	// JWTPath is the pod's own token file if it is empty.
	JWTPath string
	// MountPoint is "kubernetes" if it is empty.
	MountPoint string
}

func (a KubernetesAuth) spec() map[string]any {
	return map[string]any{"kind": "kubernetes", "role": a.Role, "jwt_path": orNil(a.JWTPath), "mount_point": orNil(a.MountPoint)}
}

func orNil(text string) any {
	if text == "" {
		return nil
	}
	return text
}
