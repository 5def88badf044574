apiVersion: v2
name: frontend
description: The web site, in front of the API and the worker
version: 1.0.0
appVersion: "5.1.0"
