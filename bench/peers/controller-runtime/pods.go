package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// setUpPods adds a controller that caches every Pod and does nothing with it.
func setUpPods(manager ctrl.Manager) error {
	idle := func(context.Context, ctrl.Request) (ctrl.Result, error) {
		announceFirstPass()
		return ctrl.Result{}, nil
	}
	return ctrl.NewControllerManagedBy(manager).For(&corev1.Pod{}).Complete(reconcile.Func(idle))
}
