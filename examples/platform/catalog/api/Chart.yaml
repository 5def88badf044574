apiVersion: v2
name: api
description: A service whose hook migrates the database before each rollout
version: 1.0.0
appVersion: "2.4.0"
