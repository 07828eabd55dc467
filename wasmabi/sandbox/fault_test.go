package sandbox

import "testing"

// What needs a guest is in wasmabi/internal/conformance, which runs on both engines.

func TestRustNamesAreMadeReadable(t *testing.T) {
	for name, want := range map[string]string{
		"_ZN5guest5route28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE": "guest::route::{{closure}}",
		"_RNvNtCs3O6bguQwcd4_4core9panicking9panic_fmt":                     "core::panicking::panic_fmt",
		"_RNCNvNtCsljiztaTWNn0_3std9panicking13panic_handler0B5_":           "std::panicking::panic_handler",
		"_RNvCsGIExRX8pES_7___rustc10rust_panic":                            "__rustc::rust_panic",
		"_ZN99cut":                                                          "_ZN99cut",
		"main.route":                                                        "main.route",
	} {
		if got := demangle(name); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestAFaultIsOneLineWithThePanicsText(t *testing.T) {
	f := &Fault{Guest: "g.wasm", Cause: "it trapped", Output: "noise\npanic: out of\ntea\n\ngoroutine 1 [running]:"}
	if got := f.Error(); got != "g.wasm: it trapped: panic: out of tea" {
		t.Errorf("got %q", got)
	}
}
