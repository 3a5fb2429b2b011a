// Package e2e tests the whole product on throwaway clusters. It has no code outside its tests.
package e2e
