// Package interop tests the host against servers that others wrote. Run it with "make interop", which installs them.
package interop
