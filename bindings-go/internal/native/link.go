package native

// Linking libgcc statically spares every process start one shared library. Zig takes gcc_eh to mean its own unwinder.

/*
#cgo LDFLAGS: -L${SRCDIR}/../../lib
#cgo linux,amd64,!musl LDFLAGS: -ldagstack_config_linux_amd64
#cgo linux,arm64,!musl LDFLAGS: -ldagstack_config_linux_arm64
#cgo linux,amd64,musl LDFLAGS: -ldagstack_config_linux_amd64_musl
#cgo linux,arm64,musl LDFLAGS: -ldagstack_config_linux_arm64_musl
#cgo linux,musl CFLAGS: -DDSC_MUSL
#cgo darwin,amd64 LDFLAGS: -ldagstack_config_darwin_amd64
#cgo darwin,arm64 LDFLAGS: -ldagstack_config_darwin_arm64
#cgo windows,amd64 LDFLAGS: -ldagstack_config_windows_amd64
#cgo linux LDFLAGS: -static-libgcc -Wl,--as-needed -lm -ldl -lpthread -lgcc_eh
#cgo darwin LDFLAGS: -framework CoreFoundation -framework Security -framework SystemConfiguration
#cgo windows LDFLAGS: -ladvapi32 -lbcrypt -lcrypt32 -ldbghelp -lntdll -lsecur32 -luserenv -lws2_32
*/
import "C"

import _ "go.dagstack.dev/config/lib" // keeps the static library in vendor folders
